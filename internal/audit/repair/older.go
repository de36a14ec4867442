package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// suspectsAtOnce is how many files are looked at between two receipts of a repair.
const suspectsAtOnce = 1000

var (
	errNoVersion = errors.New("the store has no version of it with the digest on its receipt")
	errSound     = errors.New("the current version is sound")
)

// FromVersions puts back, from the store's older versions, each listed file that has been deleted or overwritten, whichever
// recovery point needs it. It needs no source, and destroys no version. One listing shows which files to read:
// those with several versions or no current one, and those written after since, unless that is zero.
func FromVersions(ctx context.Context, job Job, since time.Time, tell func([]Outcome)) error {
	if err := job.Ledger.Refresh(ctx); err != nil {
		return err
	}
	r := &repairer{Job: job, summary: job.Ledger.Summary()}
	if r.summary.Origin == nil || r.summary.Promoted != nil || !replica.OwnsFolder(job.Ledger) {
		return nil
	}
	var suspects []store.History
	mend := func() error {
		outcomes, err := r.mendAll(ctx, suspects)
		tell(outcomes)
		suspects = nil
		return err
	}
	err := job.Store.ListVersions(ctx, r.summary.Origin.Folder, "", func(history store.History) error {
		current, exists := history.Current()
		if exists && len(history.Versions) == 1 && (since.IsZero() || !current.Created.After(since)) {
			return nil
		}
		if _, listed, err := job.Ledger.File(r.summary.Relative(history.Path)); !listed {
			return err
		}
		suspects = append(suspects, history)
		if len(suspects) < suspectsAtOnce {
			return nil
		}
		return mend()
	})
	if err != nil || len(suspects) == 0 {
		return err
	}
	return mend()
}

func (r *repairer) mendAll(ctx context.Context, suspects []store.History) ([]Outcome, error) {
	// What a prune has deleted since the listing began must stay deleted.
	if err := r.Ledger.Refresh(ctx); err != nil {
		return nil, err
	}
	outcomes, _ := parallel.Map(ctx, r.Lane.Width(), suspects, func(ctx context.Context, history store.History) (Outcome, error) {
		record, err := r.record(history.Path)
		outcome := Outcome{Path: history.Path, File: record.File, Err: err}
		if err == nil {
			outcome.From, outcome.Err = r.mendFromVersion(ctx, history, record.File)
		}
		return outcome, nil
	})
	outcomes = slices.DeleteFunc(outcomes, func(o Outcome) bool {
		return o.Path == "" || errors.Is(o.Err, errSound) || errors.Is(o.Err, errNoReceipt)
	})
	return outcomes, errors.Join(r.note(ctx, outcomes), ctx.Err())
}

func (r *repairer) mendFromVersion(ctx context.Context, history store.History, file state.File) (from string, _ error) {
	failure := errNoVersion
	// The newest comes first, so a sound file costs one read.
	for _, version := range history.Versions {
		if !version.Readable() || version.Size != file.Size {
			continue
		}
		older := oneVersion{r.Store, version.ID}
		sum, err := r.prove(ctx, older, history.Path, file)
		switch {
		case errors.Is(err, errNotSame):
			continue
		case err != nil:
			failure = err
			continue
		case version.Current:
			return "", errSound
		}
		from = fmt.Sprintf("its version %s of %s", version.ID, replica.Stamp(version.Created))
		return from, r.copyBack(ctx, older, history.Path, history.Path, file.Size, sum)
	}
	return "", failure
}

// oneVersion is a store in which every file reads as the version with an id.
type oneVersion struct {
	store.Store
	id string
}

func (s oneVersion) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return s.OpenVersion(ctx, path, s.id, offset, length)
}

func (s oneVersion) Stat(ctx context.Context, path string) (store.Object, error) {
	body, object, err := s.Open(ctx, path, 0, store.ToEnd)
	if err != nil {
		return object, err
	}
	return object, body.Close()
}
