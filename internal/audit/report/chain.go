package report

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// readTogether is how many reports are fetched at once.
const readTogether = 16

// Chain reads the reports of a warehouse. It checks no signature: Check does.
type Chain struct {
	Store     store.Store
	Warehouse string
}

// ChainOf returns the reports of a destination.
func ChainOf(d replica.Destination) Chain { return Chain{Store: d.Store, Warehouse: d.Warehouse} }

// Stored is a report's JSON file.
type Stored struct {
	Path   string
	Number int64
	SHA256 string
	// Report is nil if the file cannot be read as one, and Err then says why.
	Report *Report
	Err    error

	data []byte
}

func (c Chain) folder() string { return Folder(c.Warehouse) }

func (c Chain) path(number int64) string { return uri.Join(c.folder(), numberName(number)+jsonSuffix) }

// All yields every report, oldest first.
func (c Chain) All(ctx context.Context) iter.Seq2[Stored, error] {
	paths, err := c.list(ctx, 0)
	if err != nil {
		return func(yield func(Stored, error) bool) { yield(Stored{}, err) }
	}
	return readEach(ctx, paths, c.read)
}

// Numbered reads one report of the chain.
func (c Chain) Numbered(ctx context.Context, number int64) (*Report, error) {
	stored, err := c.read(ctx, c.path(number))
	return stored.Report, cmp.Or(err, stored.Err)
}

// store refuses a report that could not be read back, since that would stop every reader of the chain.
func (c Chain) store(ctx context.Context, made files, number int64) (Location, error) {
	if err := limit.File.Check(int64(max(len(made.json), len(made.page)))); err != nil {
		return Location{}, err
	}
	return made.write(ctx, c.Store, c.folder(), numberName(number))
}

// list returns the JSON files of the reports after a number.
func (c Chain) list(ctx context.Context, after int64) ([]string, error) {
	paths, err := store.Paths(ctx, c.Store, c.folder(), numberName(after)+jsonSuffix)
	return slices.DeleteFunc(paths, func(path string) bool { return path != c.path(numberOf(uri.Base(path))) }), err
}

// readEach yields what read makes of each path, in order, and holds only a few at a time. It ends at the first error.
func readEach[T any](ctx context.Context, paths []string, read func(context.Context, string) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for paths := range slices.Chunk(paths, readTogether) {
			batch, err := parallel.Map(ctx, readTogether, paths, read)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range batch {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func (c Chain) read(ctx context.Context, path string) (Stored, error) {
	data, err := store.ReadAll(ctx, c.Store, path)
	stored := Stored{Path: path, Number: numberOf(uri.Base(path)), SHA256: store.SHA256(data), data: data}
	stored.Report, stored.Err = decode(data)
	return stored, err
}
