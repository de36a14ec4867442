// Package store is what icemirror needs of object storage and local disk.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// ToEnd, as a length, reads all that follows the offset.
const ToEnd int64 = -1

// Reserve is a file, relative to a warehouse on local disk, that holds room for a prune's
// receipts. No listing shows it. Deleting it frees the room, and later writes make it again.
const Reserve = "_icemirror/.icemirror-reserve"

// Store reads and writes whole files, named by full URI in any spelling that
// package uri folds. It is safe for concurrent use.
//
// Errors name the file and wrap one of this package's causes where one applies.
// Back ends try each request once; retrying is a wrapper's job.
type Store interface {
	// Open reads length bytes from offset, fewer if the file ends first. The
	// Object describes the whole file. The caller closes the reader.
	Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, Object, error)

	Stat(ctx context.Context, path string) (Object, error)

	// Put writes a file atomically and durably: readers see all of it or none.
	// After an error it may exist all the same, and so ErrExists may be the
	// answer to the caller's own earlier attempt. Put does not keep data.
	Put(ctx context.Context, path string, data []byte, mode Mode) error

	// Begin starts a file that is too large for Put. Every part but the last has
	// partSize bytes, which is a multiple of 1 MiB and at least 5 MiB. The caller
	// owes a Commit that succeeds, or an Abort.
	Begin(ctx context.Context, path string, partSize int64, mode Mode) (Upload, error)

	// List visits every file below folder whose path relative to it sorts after
	// the given one, in byte order, and stops at visit's first error. Each
	// Object's Path keeps folder's spelling. A missing folder is empty.
	List(ctx context.Context, folder, after string, visit func(Object) error) error

	// Folders returns the names of the folders directly below folder, sorted.
	Folders(ctx context.Context, folder string) ([]string, error)

	// Delete removes a file. One that is already gone is no error.
	Delete(ctx context.Context, path string) error

	// AbortUploads discards what killed processes left of files below folder
	// that they began before the given time, and says how many there were.
	AbortUploads(ctx context.Context, folder string, before time.Time) (int, error)

	Versions
}

// Upload is a file being written in parts. Nothing is visible before Commit.
type Upload interface {
	// Part writes part number index, counted from 0. Parts may be written in any
	// order, at once, and again after an error. Part does not keep data.
	Part(ctx context.Context, index int, data []byte) error
	Commit(ctx context.Context) error
	Abort(ctx context.Context) error
}

// Mode says how a file is written.
type Mode struct {
	// Replace overwrites a file that is already there. Without it the write fails with ErrExists, and of racing writers one wins.
	Replace bool
	// Lock, if not zero, is set on the new version by the same request.
	Lock Lock
}

// The modes of a write with no lock.
var (
	CreateOnly = Mode{}
	Replace    = Mode{Replace: true}
)

// Object describes a stored file.
type Object struct {
	Path     string
	Size     int64
	Modified time.Time
	// Version changes whenever the file is replaced: an ETag or a generation.
	Version string
	// Checksum is the store's own checksum of the whole file, if it gave one.
	Checksum Checksum
	// Archive is set by Stat and List, from what their answers hold anyway.
	Archive Archive
}

// Archive is what a store shows of a file's place in a tier that cannot be read.
type Archive uint8

const (
	// NotArchived is any class that is read at once, GLACIER_IR and GCS's ARCHIVE too.
	NotArchived Archive = iota
	// Archived files must be restored first. S3's listing says this of Restored ones too.
	Archived
	// Restored files can be read until their temporary copy expires.
	Restored
	// ArchiveUnknown is a listed file that S3 Intelligent-Tiering may have archived. Stat would tell.
	ArchiveUnknown
)

// ErrCannotCopy means that the store cannot make this copy by itself and has
// written nothing, so the caller should read the file and write it.
var ErrCannotCopy = errors.New("the store cannot copy this file by itself")

// ErrCopyRefused is ErrCannotCopy from a store that copies other files. Its reason is worth a user's knowing.
var ErrCopyRefused = fmt.Errorf("%w", ErrCannotCopy)

// Copier is a Store that can copy a file without its bytes passing through us.
type Copier interface {
	// CopyFrom writes from's bytes to to, with the promises of Put. It reads from
	// with this store's endpoint and credentials: the caller must know that from
	// names the same file there as at the source. The Object describes the new
	// file, and has the store's checksum of it.
	CopyFrom(ctx context.Context, from, to string, mode Mode) (Object, error)
}

// Causes that callers tell apart with errors.Is.
var (
	// ErrNotFound means that the file is absent. A missing bucket is not this:
	// it says nothing about the file, and must never look like an empty replica.
	ErrNotFound = errors.New("no such file")
	// ErrExists is a CreateOnly write's answer to a file that is already there.
	ErrExists = errors.New("the file already exists")
	// ErrDenied means that the credentials are wrong or lack a permission.
	ErrDenied = errors.New("access denied")
	// ErrUnsupported means that the store has no such operation for this file, whatever
	// the credentials, and did nothing. S3 Tables' buckets cannot delete, for one.
	ErrUnsupported = errors.New("not supported by this store")
	// ErrNoCreateOnly means that the store refuses the condition of a CreateOnly write, or ignores it.
	ErrNoCreateOnly = errors.New("the store does not honour If-None-Match, so two icemirror processes could overwrite each other's work; " +
		"use a store that does, with no proxy that drops the header, and for Google Cloud Storage use gs:// paths")
	// ErrUploadLost means that an upload can no longer be committed, and the file must be begun again.
	ErrUploadLost = errors.New("the upload must be begun again")
	// ErrFull means that a local disk has no room for a write.
	ErrFull = errors.New("the disk is full; free some space and run again")
	// ErrArchived means that the file must be restored from an archive tier first.
	ErrArchived = errors.New("the file is in an archive tier; restore it first")
	// ErrTransient marks a failure that another attempt may not meet: a reset, a
	// server error, bytes damaged on the way, a token that has just expired.
	ErrTransient = errors.New("temporary failure")
	// ErrThrottled is a transient failure by which the store asks for fewer requests.
	ErrThrottled = errors.New("throttled")
)
