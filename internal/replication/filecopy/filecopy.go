// Package filecopy brings a replica's folder to hold every file that some snapshots
// reach: children before parents, each once, and each listed in a receipt.
//
// A receipt for a manifest or a manifest list therefore vouches for all below
// it, which is why a pass reads only what is new.
package filecopy

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/internal/ui/progress"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

var (
	// ErrStale means that another process changed the replica's files meanwhile. Start again.
	ErrStale = fmt.Errorf("another process changed the replica during the sync%.0w", replica.ErrChanged)
	// ErrDeferred marks a snapshot that Copy had no time left for.
	ErrDeferred = errors.New("left for later")
)

// MissingError is a file that the source's metadata names and its store lacks.
type MissingError struct{ Path string }

func (e *MissingError) Error() string { return "the source lacks " + e.Path }

// Job is one table's source, replica and means.
type Job struct {
	Source      *scope.Table
	Destination store.Store
	// Keys are the destination's.
	Keys   keyring.Side
	Ledger *ledger.Ledger
	// Base is the replica's state when the pass began.
	Base     ledger.Summary
	Paths    rewrite.Paths
	Lane     *transfer.Lane
	Progress *progress.Tracker
	// Allowed says whether the replica may still be written to.
	Allowed func(ledger.Summary) error
	Warn    func(message string)

	// Recheck is a receipt's number. Files that were listed up to then are looked for at the destination, and listed again.
	Recheck int64
	// TrustUntil, if set, has a data file that is looked for read too, if the destination dates it later and it has no twin.
	TrustUntil time.Time
	// RecheckIf, if set, picks further listed files to look for, by full path.
	RecheckIf func(path string) bool
	// Adopt expects many data files to be at the destination already.
	Adopt      bool
	ServerSide bool
	// Twin, if set, returns the receipt of a data file that was once copied the other
	// way, from target to source. If target still has that size it is not copied back.
	Twin func(source, target string) (twin state.File, found bool, err error)
	// KeepStrays refuses to overwrite a file that no receipt lists, as it may be someone's.
	KeepStrays bool
	// Shared are data files, as the source records them, that Paths leaves where they are.
	Shared map[string]bool
	// Kept gives, for manifest lists and manifests of the source's, the destination's own that say the same. They stay as they are.
	Kept map[string]string
	// Overwrite names, by full path, the files that are known to be damaged and are written again.
	Overwrite map[string]bool
	// Lacking, if set, is told by Plan of each file and manifest that is to be made, one call at a time.
	Lacking func(file rewrite.File, isManifest bool) error
	// Reuse, if set, has a file compared with the source's when a new commit adds its path again.
	Reuse *Reuse
	// FlushEvery is how often finished files get a receipt, by default every five seconds.
	FlushEvery time.Duration
}

// Totals counts files, planned or done. Its JSON is part of Temporal's histories.
type Totals struct {
	Copied         int64 `json:"copied,omitempty"`
	BytesCopied    int64 `json:"bytes_copied,omitempty"`
	Rewritten      int64 `json:"rewritten,omitempty"`
	BytesRewritten int64 `json:"bytes_rewritten,omitempty"`
	// Adopted files were at the destination already, with the right bytes.
	Adopted int64 `json:"adopted,omitempty"`
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Copied += other.Copied
	t.BytesCopied += other.BytesCopied
	t.Rewritten += other.Rewritten
	t.BytesRewritten += other.BytesRewritten
	t.Adopted += other.Adopted
}

// Effort is what a plan will ask of the stores, if every file is streamed and none is there yet.
type Effort struct{ Requests, Bytes int64 }

// Snapshot is what one snapshot id needs.
type Snapshot struct {
	metadata.Snapshot
	Statistics []metadata.StatisticsFile
}

// Gaps gives, for each snapshot that is not whole, a *MissingError or ErrDeferred.
type Gaps map[int64]error

// Copier does one Job.
type Copier struct {
	Job
	journal journal
	parsed  parsedCache
	// keys are the source's, once Unlock has been called, and keptKeys those of the destination's files that stay.
	keys     *keyring.Transfer
	keptKeys *keyring.Keyring

	mu   sync.Mutex
	done Totals
	// lostStatistics and named hold paths as the source records them.
	lostStatistics map[string]bool
	named          map[string]namedBy
	// requests and bytes add up the Effort.
	requests, bytes atomic.Int64
	// resized is set once a lost file has been made again with another size, which its parents may record.
	resized atomic.Bool
}

// New starts a job. Whatever happens, end it with Commit or Flush.
func New(job Job) *Copier {
	job.Paths = replica.MovedPaths{Paths: job.Paths, Moved: job.Kept}
	c := &Copier{Job: job, lostStatistics: map[string]bool{}, named: map[string]namedBy{}}
	c.keys, c.keptKeys = keyring.NoTransfer(), keyring.New(job.Keys)
	c.journal = journal{job: &c.Job, pending: map[string]state.File{}, flushed: time.Now(), removals: job.Base.Removals}
	return c
}

// Plan reads the manifests that the replica lacks and counts the work, writing
// nothing. It fails with a *scope.RefusedError if any file is out of bounds.
func (c *Copier) Plan(ctx context.Context, snapshots []Snapshot) (Totals, Gaps, error) {
	planner := &planner{copier: c, seed: maphash.MakeSeed(), counted: map[uint64]struct{}{}}
	gaps, err := newWalk(c, planner, time.Time{}).run(ctx, snapshots)
	if err == nil && planner.refused.Example != "" {
		err = &planner.refused
	}
	c.expect((planner.totals.Copied+planner.totals.Rewritten)/flushFiles, 0)
	return planner.totals, gaps, err
}

// Copy copies and rewrites what the snapshots need. If until is not zero, it
// begins no file after that time, but finishes those under way.
func (c *Copier) Copy(ctx context.Context, snapshots []Snapshot, until time.Time) (Gaps, error) {
	if err := c.Ledger.CheckStore(ctx); err != nil {
		return nil, err
	}
	return newWalk(c, writer{c}, until).run(ctx, snapshots)
}

// CopyPart does a share of what Plan found lacking. Files that the source has
// lost meanwhile are passed over: the pass that publishes decides what that means.
func (c *Copier) CopyPart(ctx context.Context, files, manifests []rewrite.File) error {
	w := newWalk(c, writer{c}, time.Time{})
	defer w.warnOfRespelled()
	return w.complete(ctx, func(ctx context.Context) {
		for _, file := range files {
			w.content(ctx, file)
		}
		for _, manifest := range manifests {
			w.manifest(ctx, manifest, nil)
		}
	})
}

// WriteMetadata writes a metadata file, the last file of a version.
func (c *Copier) WriteMetadata(ctx context.Context, path, source string, content []byte) (err error) {
	file := state.File{Path: c.Base.Relative(path), Kind: state.Metadata, Source: source}
	if file.Layout, err = c.keys.MetadataNote(); err != nil {
		return err
	}
	if err := (writer{c}).writeBytes(ctx, &file, content); err != nil {
		return err
	}
	c.journal.hold(file)
	return nil
}

// Commit appends a receipt that also lists the files not yet in one.
func (c *Copier) Commit(ctx context.Context, receipt state.Receipt, check func(ledger.Summary) error) error {
	return c.journal.commit(ctx, receipt, check)
}

// Flush lists finished files in a receipt, so that the next pass need not look
// at them. It does so even if ctx has ended, since that is when it matters.
func (c *Copier) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlushTimeout)
	defer cancel()
	return c.journal.flush(ctx)
}

// Done is the work finished so far.
func (c *Copier) Done() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.done
}

// Effort is that of planning and copying. It is known once Plan has returned.
func (c *Copier) Effort() Effort { return Effort{c.requests.Load(), c.bytes.Load()} }

func (c *Copier) expect(requests, bytes int64) {
	c.requests.Add(requests)
	c.bytes.Add(bytes)
}

func (c *Copier) count(work Totals) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done.Add(work)
}

func sourceError(recorded string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return &MissingError{recorded}
	}
	if err != nil {
		return fmt.Errorf("read the source: %w", err)
	}
	return nil
}
