package guard

import (
	"context"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

const (
	// Tables up to this size are read, if nothing cheaper clears them.
	maxScanBytes = 64 << 20
	maxScanFiles = 1000
	// nearlyAll is the share that overwrites must reach in a table that is not read.
	// Below it, they are more likely a MERGE that had to copy the rest of each file.
	nearlyAll = 0.9
	// compaction is the operation of a commit that claims to change no row.
	compaction = "replace"
)

// comparison finds how many of a recovery point's rows are gone. Each of its steps
// costs more than the one before, and is taken only if that one leaves the limit in reach.
type comparison struct {
	Judge
	good state.Point
	// before is the point's metadata, plain is its text, and fields are its schema.
	before *metadata.Table
	plain  []byte
	fields []metadata.Field
	limit  float64
	// earlier and later read the two versions' manifests.
	earlier, later replica.Manifests
}

// shares returns the shares of the rows that were removed, and removed or replaced. Either may be zero if it is within the limit.
func (c comparison) shares(ctx context.Context) (removed, replaced float64, _ error) {
	earlier, later := c.before.Current(), c.Now.Current()
	if earlier == nil || later == nil || earlier.ID == later.ID && uri.Base(earlier.ManifestList) == uri.Base(later.ManifestList) {
		return 0, 0, nil
	}
	overwritten := c.overwritten()
	files, err := c.compareFiles(ctx)
	switch {
	case isPermanent(err) && overwritten >= nearlyAll:
		return 0, overwritten, nil
	case isPermanent(err):
		return 0, 0, nil
	case err != nil || max(files.touched, files.lost) <= c.limit:
		return 0, 0, err
	}
	if c.isSmall(ctx, files) {
		// A table that cannot be scanned is judged as a large one is.
		if share, err := c.compareRows(ctx); err == nil || ctx.Err() != nil {
			return min(files.lost, share), share, ctx.Err()
		}
	}
	switch {
	case files.gone > c.limit && valuesDiffer(c.fields, files.before.columns, files.after.columns):
		replaced = files.gone
	case files.touched < nearlyAll:
	case !c.mayHaveCompacted():
		replaced = files.touched
	case overwritten >= nearlyAll:
		replaced = min(overwritten, files.touched)
	}
	return files.lost, replaced, nil
}

// mayHaveCompacted reports whether a commit since the point calls itself a compaction, or has expired.
func (c comparison) mayHaveCompacted() bool {
	last := c.before.Current().ID
	for _, commit := range c.Now.CommitsAfter(c.good) {
		if commit.ParentID == nil || *commit.ParentID != last || commit.Summary.Operation == compaction {
			return true
		}
		last = commit.ID
	}
	return last != c.Now.Current().ID
}

// overwritten is the share of the point's rows that the summaries admit to having removed, apart from compactions.
// A row that was overwritten twice counts twice.
func (c comparison) overwritten() float64 {
	had := c.good.Source.Rows
	if had == nil || *had <= 0 {
		return 0
	}
	var removed int64
	rows, equalities := *had, c.good.Source.EqualityDeletes
	for _, commit := range c.Now.CommitsAfter(c.good) {
		totals := commit.Summary
		if !totals.TotalRecords.Known {
			continue
		}
		if totals.Operation != compaction {
			removed += max(rows+totals.AddedRecords.Value-totals.Rows(), 0) + max(totals.TotalEqualityDeletes.Value-equalities, 0)
		}
		rows, equalities = totals.Rows(), totals.TotalEqualityDeletes.Value
	}
	return min(ratio(removed, *had), 1)
}

func (c comparison) compareRows(ctx context.Context) (share float64, _ error) {
	earlier, err := scan.Parse(c.Destination, c.good.Metadata, c.plain)
	if err != nil {
		return 0, err
	}
	later, err := scan.Parse(c.Source, c.Now.Location, c.Now.JSON)
	if err != nil {
		return 0, err
	}
	earlier.Unlock(c.DestinationKeys)
	later.Unlock(c.SourceKeys)
	err = c.Lane.Do(ctx, 2*maxScanBytes, func() (err error) {
		share, err = scan.ShareGone(ctx, earlier, later)
		return err
	})
	return share, err
}
