package scan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

const (
	formatParquet = "PARQUET"
	formatAvro    = "AVRO"
	formatORC     = "ORC"
	formatPuffin  = "PUFFIN"

	manifestsAtOnce = 8
)

// plan pairs a snapshot's data files with the deletes that may apply to them.
type plan struct {
	partitions []*partition
	// everywhere has the equality deletes of unpartitioned specs, which apply to every partition.
	everywhere partition
}

type partition struct {
	data []*dataFile
	// deletes are those that may concern any of its files.
	deletes []liveFile
	// oldest is the least sequence number of its files.
	oldest int64
}

type dataFile struct {
	liveFile
	// vectors and positions are the deletes that concern this file alone.
	vectors, positions []liveFile
}

func (t *Table) plan(ctx context.Context, snapshot *metadata.Snapshot) (*plan, error) {
	files, err := t.allFiles(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	p := &plan{}
	partitions, byPath := map[string]*partition{}, map[string][]*dataFile{}
	for _, file := range files {
		if file.Content != manifest.Data {
			continue
		}
		if err := readable(file); err != nil {
			return nil, err
		}
		if partitions[file.partition] == nil {
			partitions[file.partition] = &partition{}
		}
		data, key := &dataFile{liveFile: file}, t.resolve(file.Path)
		partitions[file.partition].add(data)
		p.everywhere.add(data)
		byPath[key] = append(byPath[key], data)
	}
	for _, file := range files {
		targets := byPath[t.resolve(file.Referenced)]
		switch {
		case file.Content == manifest.Data:
		case file.Content == manifest.EqualityDeletes && !file.partitioned:
			p.everywhere.addDeletes(file)
		case file.Format == formatPuffin, file.Content == manifest.PositionDeletes && len(targets) > 0:
			for _, data := range targets {
				data.addDeletes(file)
			}
		// Equal bounds that name no data file may only be cut short, so the rows decide.
		case partitions[file.partition] != nil:
			partitions[file.partition].addDeletes(file)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		p.partitions = append(p.partitions, partitions[key])
	}
	return p, nil
}

func (t *Table) allFiles(ctx context.Context, snapshot *metadata.Snapshot) ([]liveFile, error) {
	listings, err := t.listings(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	files := make([][]liveFile, len(listings))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(manifestsAtOnce)
	for i, listing := range listings {
		group.Go(func() (err error) {
			files[i], err = t.liveFiles(ctx, listing)
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(files...), err
}

func (t *Table) resolve(recorded string) string {
	if t.Resolve == nil || recorded == "" {
		return recorded
	}
	return t.Resolve(recorded)
}

func readable(file liveFile) error {
	switch file.Format {
	case formatParquet, formatAvro:
		return nil
	case formatORC:
		return fmt.Errorf("%w, such as %s", ErrORC, file.Path)
	}
	return cannotScan(fmt.Errorf("%s has the unknown format %.40q", file.Path, file.Format))
}

// reaches reports whether these deletes apply to data with a sequence number. Equality deletes spare the rows of their own commit.
func (f liveFile) reaches(dataSequence int64) bool {
	return f.sequence > dataSequence || f.sequence == dataSequence && f.Content == manifest.PositionDeletes
}

func (p *partition) add(data *dataFile) {
	if len(p.data) == 0 || data.sequence < p.oldest {
		p.oldest = data.sequence
	}
	p.data = append(p.data, data)
}

func (p *partition) addDeletes(deletes liveFile) {
	if deletes.reaches(p.oldest) {
		p.deletes = append(p.deletes, deletes)
	}
}

func (d *dataFile) addDeletes(deletes liveFile) {
	switch {
	case !deletes.reaches(d.sequence):
	case deletes.Format == formatPuffin:
		d.vectors = append(d.vectors, deletes)
	default:
		d.positions = append(d.positions, deletes)
	}
}
