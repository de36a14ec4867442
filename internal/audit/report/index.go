package report

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	indexName   = "index"
	indexFormat = 2
	// catchUpLimit is how many reports a publisher adds to an index that is behind, so that it does not run out of time.
	catchUpLimit = 1000
)

// index sums up the chain through Head, so that nobody need list all of it. It
// is a cache that any publisher overwrites: an old one is still true, and only shorter.
type index struct {
	Format    int                  `json:"format"`
	Head      int64                `json:"head"`
	Digest    string               `json:"digest"`
	Standings Standings            `json:"standings"`
	Anchors   map[ReplicaKey]int64 `json:"anchors"`
}

// Standings returns what the reports say of each replica. With a current index, it costs one read and one short listing.
func (c Chain) Standings(ctx context.Context) (Standings, error) {
	index, err := c.index(ctx)
	if err != nil {
		return nil, err
	}
	return index.Standings, nil
}

// Anchors returns, in order, the numbers of the verifications that are the last
// to record some replica's last receipt.
func (c Chain) Anchors(ctx context.Context) ([]int64, error) {
	index, err := c.index(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(maps.Values(index.Anchors))), nil
}

// index returns one that has every report.
func (c Chain) index(ctx context.Context) (*index, error) {
	x, err := c.storedIndex(ctx)
	if err != nil {
		return nil, err
	}
	return x, c.catchUp(ctx, x)
}

// storedIndex returns an empty one if it is missing, damaged or in another format.
func (c Chain) storedIndex(ctx context.Context) (*index, error) {
	data, err := store.ReadAll(ctx, c.Store, uri.Join(c.folder(), indexName))
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, limit.ErrExceeded) {
		return nil, err
	}
	x := &index{}
	if json.Unmarshal(data, x) != nil || x.Format != indexFormat || x.Standings == nil || x.Anchors == nil || x.Head < 0 {
		x = &index{Format: indexFormat, Standings: Standings{}, Anchors: map[ReplicaKey]int64{}}
	}
	return x, nil
}

// catchUp never goes back: if the head was removed or edited, the next report
// still names it as it was, which is what lets a check see that.
func (c Chain) catchUp(ctx context.Context, x *index) error {
	paths, err := c.list(ctx, x.Head)
	if err != nil {
		return err
	}
	return c.addAll(ctx, x, paths)
}

// newest returns the number and digest of the chain's last report. It brings the index at most catchUpLimit reports nearer
// to that, oldest first: an index that skipped a report would forget the damage which that one found.
func (c Chain) newest(ctx context.Context, x *index) (number int64, digest string, _ error) {
	paths, err := c.list(ctx, x.Head)
	if err != nil {
		return 0, "", err
	}
	if err := c.addAll(ctx, x, paths[:min(len(paths), catchUpLimit)]); err != nil {
		return 0, "", err
	}
	if len(paths) <= catchUpLimit {
		return x.Head, x.Digest, nil
	}
	last, err := c.read(ctx, paths[len(paths)-1])
	return last.Number, last.SHA256, err
}

func (c Chain) addAll(ctx context.Context, x *index, paths []string) error {
	for stored, err := range readEach(ctx, paths, c.read) {
		if err != nil {
			return err
		}
		x.add(stored.Number, stored.SHA256, stored.Report)
	}
	return nil
}

func (x *index) add(number int64, digest string, r *Report) {
	x.Head, x.Digest = number, digest
	if r == nil || r.Kind == Period {
		return
	}
	x.Standings.Add(r)
	for i := range r.Tables {
		if id := r.Tables[i].Identity; r.Kind == Verify && id.ReceiptsHead > 0 {
			x.Anchors[id.Key()] = number
		}
	}
}

// save may fail, as it will where nothing can be overwritten: the next reader then lists more.
func (c Chain) save(ctx context.Context, x *index) {
	if data, err := json.Marshal(x); err == nil {
		_ = c.Store.Put(ctx, uri.Join(c.folder(), indexName), data, store.Replace)
	}
}

// Head returns the number of the newest report.
func (c Chain) Head(ctx context.Context) (int64, error) {
	x, err := c.storedIndex(ctx)
	if err != nil {
		return 0, err
	}
	number, _, err := c.newest(ctx, x)
	return number, err
}
