// Package state defines receipts: the record, kept beside each replica, of what
// icemirror wrote there, when, and from what.
//
// A replica's receipts are numbered from 1. Each is written once, create-only,
// and holds the digest of the one before, so all writers agree on one history.
// Everything else that icemirror knows about a replica is derived from them.
package state

import (
	"encoding/json"
	"time"
)

// Kind says what a receipt records.
type Kind string

// The kinds of receipt, and the fields that each fills in.
const (
	// Start opens a replica: Origin.
	Start Kind = "start"
	// Plan announces a long pass: Work.
	Plan Kind = "plan"
	// Copy lists files that a pass has finished: Files.
	Copy Kind = "copy"
	// Replace announces that stray files, which no receipt names, will be overwritten: Files.
	Replace Kind = "replace"
	// Prepare says that a version is whole and about to be published: Point, Files, and Until when the attempt ends.
	Prepare Kind = "prepare"
	// Publish confirms that the catalog points at a prepared version: Point.
	Publish Kind = "publish"
	// Hold stops replication until a Release: Reason, and Subject if the cause is a table with that new UUID.
	Hold Kind = "hold"
	// Release ends a hold, and accepts the table whose UUID is Subject, if any.
	Release Kind = "release"
	// Pin keeps the recovery point Point.Metadata from pruning, under the name Subject: Reason, and Until if it lapses.
	Pin Kind = "pin"
	// Unpin ends the pin named Subject.
	Unpin Kind = "unpin"
	// Promote fences the replica: no pass or prune may touch it.
	Promote Kind = "promote"
	// Demote makes a promoted table a replica again.
	Demote Kind = "demote"
	// Prune lists files that will be deleted: Files, Reason, and Subject for an erasure.
	// The prune named Lease deletes nothing after Until; with no Until, it has stopped.
	Prune Kind = "prune"
	// Pruned confirms that the files of all earlier Prune receipts are gone.
	Pruned Kind = "pruned"
	// Repair lists files whose right bytes were put back: Files.
	Repair Kind = "repair"
	// Checkpoint says that the files named by Parts sum up the receipts through number Through.
	Checkpoint Kind = "checkpoint"
)

// Receipt is one entry of a replica's history.
type Receipt struct {
	Number int64 `json:"number"`
	// Previous is the Digest of the receipt before.
	Previous string    `json:"previous,omitempty"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	// Writer is the version of icemirror and a random name of the process.
	Writer string `json:"writer"`
	// LastCheckpoint is the number of the newest Checkpoint receipt so far.
	LastCheckpoint int64 `json:"last_checkpoint,omitempty"`

	Origin  *Origin   `json:"origin,omitempty"`
	Point   *Point    `json:"point,omitempty"`
	Subject string    `json:"subject,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Until   time.Time `json:"until,omitzero"`
	Lease   string    `json:"lease,omitempty"`
	Work    Work      `json:"work,omitzero"`
	Through int64     `json:"through,omitempty"`
	// Doubted, in a Prepare receipt, is the number of an earlier one. Files that no receipt has listed
	// since that one may have been deleted by someone else, so a pass must look for them before it relies on them.
	Doubted int64 `json:"doubted,omitempty"`
	// Parts are the SHA-256 digests of a checkpoint's files.
	Parts []string `json:"parts,omitempty"`

	Files []File `json:"-"`
	// Digest is the SHA-256 on the receipt's last line, of all the lines before it.
	Digest string `json:"-"`
}

// Work is an amount of copying.
type Work struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Origin is what stays fixed for the life of a replica.
type Origin struct {
	UUID string `json:"uuid"`
	// Source is the source table's name when the replica was begun.
	Source string `json:"source,omitempty"`
	// Folder holds the replica's files.
	Folder string `json:"folder"`
	// Location and ReadFrom fix how source paths map into Folder. Were they to
	// follow the source, new delete files would miss data files copied earlier.
	Location string            `json:"location"`
	ReadFrom map[string]string `json:"read_from,omitempty"`
}

// FileKind is a file's part in a table.
type FileKind string

// Data covers all that is copied byte for byte; the other kinds are rewritten.
const (
	Data         FileKind = "data"
	Deletes      FileKind = "position-deletes"
	Manifest     FileKind = "manifest"
	ManifestList FileKind = "manifest-list"
	Metadata     FileKind = "metadata"
)

// File is a file in the replica. A file is listed only after all that it names.
type File struct {
	// Path is relative to the replica's folder, or a full URI if outside it.
	Path string   `json:"path"`
	Kind FileKind `json:"kind"`
	Size int64    `json:"size"`
	// SHA256 is empty if the store copied the file itself. Checksum is then
	// the store's own, as algorithm:hex.
	SHA256   string `json:"sha256,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	// Source is the path that the source's metadata records.
	Source string `json:"source,omitempty"`
	// Layout is what manifests must say of a rewritten delete file.
	Layout json.RawMessage `json:"layout,omitempty"`
}
