package report

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/icemirror/icemirror/internal/store"
)

const (
	// listEvery is how soon a Follower gets past a number that is missing from the chain.
	listEvery = 15 * time.Minute
	// confirmEvery is the number of calls without a new report after which it checks that the last one is still there.
	confirmEvery = 5
)

var errReportsGone = errors.New("they are gone from the destination; " +
	"if that was meant, `icemirror verify --level content` begins a new chain")

// Follower keeps up with a chain. It is not safe for concurrent use.
type Follower struct {
	Chain Chain
	index *index
	// listed is when the folder was last listed, and quiet counts the calls that found no new report.
	listed time.Time
	quiet  int
}

// Head is the number of the last report that the standings take in.
func (f *Follower) Head() int64 {
	if f.index == nil {
		return 0
	}
	return f.index.Head
}

// Update returns the standings, or nil if there is no new report. That answer costs one or two requests, however long the chain is.
func (f *Follower) Update(ctx context.Context) (standings Standings, err error) {
	news := true
	switch {
	case f.index == nil:
		err = f.start(ctx)
	case f.quiet >= confirmEvery:
		news, err = f.confirm(ctx)
	default:
		news, err = f.advance(ctx)
	}
	if err != nil || !news {
		return nil, err
	}
	// Add replaces a Standing and never changes one, so a shallow copy will do.
	return maps.Clone(f.index.Standings), nil
}

func (f *Follower) start(ctx context.Context) error {
	fresh, err := f.Chain.index(ctx)
	switch {
	case err != nil:
		return err
	case fresh.Head == 0 && f.Head() > 0:
		return errReportsGone
	}
	f.index, f.listed, f.quiet = fresh, time.Now(), 0
	return nil
}

// confirm starts afresh if the chain has been taken away, since its next reports would have numbers that were read long ago.
func (f *Follower) confirm(ctx context.Context) (news bool, _ error) {
	switch there, err := f.has(ctx, f.index.Head); {
	case err != nil:
		return false, err
	case !there && f.index.Head > 0:
		return true, f.start(ctx)
	}
	f.quiet = 0
	return f.advance(ctx)
}

func (f *Follower) advance(ctx context.Context) (news bool, _ error) {
	if time.Since(f.listed) < listEvery {
		if there, err := f.has(ctx, f.index.Head+1); !there {
			f.quiet++
			return false, err
		}
	}
	// If this breaks off, the next call must list again, though it may have come to the last report.
	f.listed = time.Time{}
	if err := f.Chain.catchUp(ctx, f.index); err != nil {
		return false, err
	}
	f.listed = time.Now()
	return true, nil
}

func (f *Follower) has(ctx context.Context, number int64) (bool, error) {
	_, err := f.Chain.Store.Stat(ctx, f.Chain.path(number))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
