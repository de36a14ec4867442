// Package retention decides which recovery points a replica keeps, and holds
// the only code that deletes anything at the destination.
//
// A prune marks all that the kept points reach, lists the other files in Prune
// receipts, deletes them under a lease, and confirms. Each of those receipts is
// a compare-and-swap on the ledger, so a pass, a pin or a promotion either comes
// before it and is marked, or comes after it and sees the files as gone.
package retention

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// Pruner prunes replicas. It never writes to the source, and is safe for concurrent use.
type Pruner struct {
	Destination replica.Destination
	// Now is time.Now if nil.
	Now func() time.Time
}

// Options vary a prune.
type Options struct {
	// DryRun changes nothing. The result counts what would go.
	DryRun bool
	// Erase, if not empty, is the reason for pruning at once down to the current version.
	Erase string
	// SkipVersions saves the listing of object versions that a prune makes if the destination is locked.
	SkipVersions bool
	// Source is asked by an erasure whether the replica is up to date. Without it, that counts as unknown.
	Source *replica.Probe

	// retire makes an erasure a retirement, which logs its waiting.
	retire bool
	log    *slog.Logger
	// swept holds the folders, shared among replicas, whose versions some prune of the same command has seen to.
	swept *sync.Map
}

// The statuses of a prune, beside those that all commands share.
const (
	Pruned  replica.Status = "pruned"
	Skipped replica.Status = "skipped"
	Retired replica.Status = "retired"
)

// Result is what a prune did to one replica, under its name at the source. Its JSON is what the command prints.
type Result struct {
	replica.Outcome
	// Folder holds the replica's files.
	Folder string `json:"folder,omitempty"`
	// Replaced says that the replica of a newer table has the name now.
	Replaced bool `json:"replaced,omitempty"`
	// Skipped says why the replica was left alone.
	Skipped string `json:"reason,omitempty"`
	Err     error  `json:"-"`

	PointsKept    int `json:"points_kept"`
	PointsRemoved int `json:"points_removed"`
	// Files and Bytes count what was deleted, apart from receipts and checkpoints.
	Files int64 `json:"files_deleted"`
	Bytes int64 `json:"bytes_deleted"`
	// FilesRetired counts those that no point needs any more, where only the catalog's service can delete them.
	FilesRetired   int64 `json:"files_retired,omitempty"`
	ReceiptsFolded int   `json:"receipts_folded,omitempty"`
	// Versions counts the older object versions that were removed for good, and Markers the delete markers.
	Versions       int64 `json:"versions_deleted,omitempty"`
	VersionBytes   int64 `json:"version_bytes_deleted,omitempty"`
	Markers        int64 `json:"markers_deleted,omitempty"`
	UploadsAborted int   `json:"uploads_aborted,omitempty"`
	// Receipts are the files that record an erasure, and StillHeld says what it could not remove.
	Receipts  []string `json:"erasure_receipts,omitempty"`
	StillHeld []string `json:"still_held,omitempty"`
	// Unlisted are the files that StillHeld leaves to the operator to delete. UnlistedOmitted counts those beyond maxUnlisted.
	Unlisted        []string `json:"unlisted_files,omitempty"`
	UnlistedOmitted int      `json:"unlisted_files_omitted,omitempty"`
	// KeptRemoved are the points that the setting keep held, and that an erasure removes all the same.
	KeptRemoved []KeptPoint `json:"kept_points_removed,omitempty"`
	// Dropped says that a retirement took the name out of the catalog, and PinsEnded which pins it ended.
	Dropped   bool     `json:"dropped,omitempty"`
	PinsEnded []string `json:"pins_ended,omitempty"`
	// Next is when time alone can give a prune more to do. If it is zero, nothing
	// comes due until the replica gets another receipt.
	Next time.Time `json:"next_due,omitzero"`

	of *replica.Replica
}

// Replica is the one that was pruned. It is nil for an argument that found none.
func (r *Result) Replica() *replica.Replica { return r.of }

// KeptPoint is a recovery point, and why the setting keep holds it.
type KeptPoint struct {
	Point     string    `json:"point"`
	Committed time.Time `json:"committed"`
	Kept      []Kept    `json:"kept"`
}

func (k KeptPoint) String() string {
	var reasons []string
	for _, kept := range k.Kept {
		reasons = append(reasons, kept.Rule+" "+kept.Period)
	}
	return fmt.Sprintf("%s of %s (%s)", k.Point, replica.Stamp(k.Committed), strings.Join(reasons, ", "))
}

// prune is one replica's prune under way.
type prune struct {
	Options
	destination replica.Destination
	now         func() time.Time
	replica     replica.Replica
	// pins are those that still have a use.
	pins  []replica.Pin
	store store.Store
	// began is earlier than the reading of the catalog's pointer.
	began time.Time
	// base is the state that the plan rests on, and generation the index's.
	base       ledger.Summary
	generation int64
	marks      *marks
	// taken holds the points and files that a real run would have given up before its plan.
	taken map[string]bool
	// markedThrough is the last receipt that the marks allow for, and sweptThrough the last whose files are deleted.
	markedThrough, sweptThrough int64
	prepared                    bool
	lease                       lease
	result                      Result
}

// Prune prunes one replica. It inspects it afresh, so only its Ledger, names and settings need be set.
func (p Pruner) Prune(ctx context.Context, r replica.Replica, options Options) Result {
	run := &prune{
		Options: options, destination: p.Destination, store: p.Destination.Store, now: time.Now,
		replica: r, lease: lease{name: rand.Text()[:10]},
	}
	if p.Now != nil {
		run.now = p.Now
	}
	run.began = run.now()
	err := run.run(ctx)
	if run.marks != nil {
		// Lost marks have kept every file, so the work is not done, whatever it says.
		err = cmp.Or(run.marks.err(), err)
		run.marks.close()
	}
	run.countAsRetired(ctx)
	run.result.Table = run.replica.Source.String()
	run.result.Replaced = run.result.Replaced || run.replica.State == replica.Replaced
	// The copy holds no marks, and no metadata.
	run.result.of = new(run.replica)
	run.result.of.Forget()
	run.result.conclude(err, options)
	return run.result
}

func (r *Result) conclude(err error, options Options) {
	refusal, refused := errors.AsType[*replica.Refusal](err)
	if refused && !options.retire && refusal.State != replica.Unknown && refusal.State != replica.Unreadable {
		r.Skipped, err = refusal.Reason, nil
	}
	if r.Skipped != "" && options.Erase != "" {
		err = errors.New("it cannot be erased: " + r.Skipped)
	}
	r.Err = err
	switch {
	case err != nil:
		r.Fail(err)
		r.Next = time.Time{}
	case r.Skipped != "":
		r.Status = Skipped
	case options.retire && (r.Changes || r.Files+r.Versions+r.Markers > 0):
		r.End(Retired)
	case r.Files > 0 || r.FilesRetired > 0 || r.ReceiptsFolded > 0 || r.Versions > 0 || r.Markers > 0:
		r.End(Pruned)
	default:
		r.Status = replica.Unchanged
	}
}

func (p *prune) run(ctx context.Context) error {
	if err := p.inspect(ctx); err != nil {
		return err
	}
	p.generation = p.replica.Generation()
	p.base = p.replica.Summary()
	p.result.Replaced = p.replica.State == replica.Replaced
	var err error
	if p.retire {
		err = p.beginRetirement(ctx)
	} else if !p.retired() {
		err = p.begin(ctx)
	}
	if err != nil || p.result.Skipped != "" {
		return err
	}
	garbage, err := p.plan(ctx)
	if err != nil {
		return fmt.Errorf("nothing was deleted, because what must be kept cannot be told: %w", err)
	}
	if p.Erase != "" {
		if err := p.noteKeptPoints(ctx); err != nil {
			return err
		}
	}
	if p.DryRun {
		err = p.count(garbage)
	} else {
		err = p.remove(ctx, garbage)
	}
	if err == nil && !p.DryRun {
		p.abortUploads(ctx)
	}
	if err == nil && p.Erase != "" {
		err = p.accountForRest(ctx)
	}
	if err == nil && !p.DryRun {
		err = p.fold(ctx)
	}
	if err != nil {
		return err
	}
	return p.removeLapsedVersions(ctx)
}

// begin does what comes before the plan, or finds a reason to skip the replica.
func (p *prune) begin(ctx context.Context) error {
	// Files that no version reaches yet may be the history that is being filled in.
	if p.base.Published == nil || p.base.Published.History.Filling && p.replica.AtPoint && p.Erase == "" {
		p.result.Skipped = "its first copy is not finished"
		return nil
	}
	if err := cmp.Or(p.checkMayGiveUp(p.base), p.checkErasable(ctx)); err != nil {
		return err
	}
	if p.lostFolder() {
		p.result.Skipped = "the catalog no longer has its table, and S3 Tables deletes a table's files with it"
		return nil
	}
	if err := p.giveUpTaken(ctx); err != nil {
		return err
	}
	if err := p.checkLegalHolds(); err != nil {
		return err
	}
	return p.releaseUnused(ctx)
}

// checkMayGiveUp is asked again as files are listed for deletion, which orders a prune with a pause or a release.
func (p *prune) checkMayGiveUp(now ledger.Summary) error {
	switch {
	case p.retired() && !replica.IsRetired(now):
		return errNotRetired
	case p.retired() && len(now.Pins) > 0:
		return fmt.Errorf("the pin %s has just been set, so the retirement has stopped; run %s", replica.Pins(now)[0].Name(), p.again())
	case p.Erase == "" && replica.IsPaused(now):
		return replica.Writable(now)
	}
	return nil
}

// checkLegalHolds refuses if a held point has lost files, since what is left of it can no longer be told from garbage.
func (p *prune) checkLegalHolds() error {
	for _, pin := range replica.Pins(p.base, replica.LegalPin) {
		_, exists, err := p.replica.Ledger.Point(pin.Metadata)
		if err != nil {
			return err
		}
		if (!exists || p.taken[pin.Metadata]) && p.holds(pin) {
			return fmt.Errorf("nothing was deleted, because the point under the legal hold %s has lost files, and the rest must stay; "+
				"pin what `icemirror restore %s` lists of it, and run %s", pin.Label, p.argument(), p.releaseCommand(pin))
		}
	}
	return nil
}

// inspect reads the pointer and the receipts, and fails unless the replica may be pruned.
func (p *prune) inspect(ctx context.Context) error {
	p.destination.Inspect(ctx, &p.replica)
	summary := p.replica.Summary()
	if summary.Origin != nil {
		p.result.Folder = summary.Origin.Folder
	}
	action := replica.Prune
	if p.retire {
		action = replica.Retire
	}
	return cmp.Or(p.replica.Allows(action), replica.NotPromoted(summary))
}

// dueAt notes a time at which a prune will have more to do.
func (p *prune) dueAt(at time.Time) {
	if p.result.Next.IsZero() || at.Before(p.result.Next) {
		p.result.Next = at
	}
}

// lastsUntil reports whether a time is still to come, and if so notes it as due.
func (p *prune) lastsUntil(end time.Time) bool {
	lasts := p.began.Before(end)
	if lasts {
		p.dueAt(end)
	}
	return lasts
}
