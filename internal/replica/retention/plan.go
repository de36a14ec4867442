package retention

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// garbage yields the files that are not marked, parents before their children.
type garbage = iter.Seq2[state.File, error]

// plan marks all that stays, and changes nothing.
func (p *prune) plan(ctx context.Context) (garbage, error) {
	p.marks, p.markedThrough = newMarks(&p.replica, p.store, p.destination.Keys, p.base), p.base.Head
	if !p.retired() {
		if err := p.markPoints(ctx); err != nil {
			return nil, err
		}
	}
	var unmarked [4]bool
	for record, err := range p.replica.Files() {
		if err != nil {
			return nil, err
		}
		// A listed parent vouches for its children, so whatever stays listed keeps them.
		inPass := record.Receipt > p.base.PublishedAt && p.Erase == "" && !p.taken[p.base.Absolute(record.Path)]
		if inPass || !deletable(record.Path) {
			if err := p.marks.addListed(record.File); err != nil {
				return nil, err
			}
		} else if !p.marks.has(p.base.Absolute(record.Path)) {
			unmarked[depth(record.Kind)] = true
		}
	}
	if err := p.marks.descend(ctx); err != nil {
		return nil, err
	}
	if err := p.checkFilesToDelete(); err != nil {
		return nil, err
	}
	orphans, err := p.orphans(ctx)
	return func(yield func(state.File, error) bool) {
		for _, file := range orphans {
			if !yield(file, nil) {
				return
			}
		}
		for level, some := range unmarked {
			if some && !p.unmarkedAt(level, yield) {
				return
			}
		}
	}, err
}

// checkFilesToDelete takes no earlier receipt's word that a file is garbage.
func (p *prune) checkFilesToDelete() error {
	for record, err := range p.replica.FilesToDelete() {
		if err != nil {
			return err
		}
		if file := p.base.Absolute(record.Path); record.Receipt <= p.base.Head && deletable(record.Path) && p.marks.has(file) {
			return fmt.Errorf("receipt %d lists %s for deletion, and a version that is kept needs it", record.Receipt, file)
		}
	}
	return nil
}

// unmarkedAt scans the index again, since a list of the files might not fit in memory.
func (p *prune) unmarkedAt(level int, yield func(state.File, error) bool) (more bool) {
	for record, err := range p.replica.Files() {
		wanted := depth(record.Kind) == level && record.Receipt <= p.base.Head && deletable(record.Path)
		if (err != nil || wanted && !p.marks.has(p.base.Absolute(record.Path))) && !yield(record.File, err) {
			return false
		}
	}
	return true
}

func depth(kind state.FileKind) int {
	if level := slices.Index(parents, kind); level >= 0 {
		return level
	}
	return len(parents)
}

// deletable reports whether a path from a receipt is surely inside the replica's folder, and not a record of ours.
func deletable(relative string) bool {
	segments := strings.Split(relative, "/")
	return uri.Parse(relative).Scheme == "" && segments[0] != ledger.FolderName &&
		!slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." })
}

// count fills in the result of a dry run.
func (p *prune) count(files garbage) error {
	for record, err := range p.replica.FilesToDelete() {
		if err != nil {
			return err
		}
		p.result.Files, p.result.Bytes = p.result.Files+1, p.result.Bytes+record.Size
	}
	for file, err := range files {
		if err != nil {
			return err
		}
		p.result.Files, p.result.Bytes = p.result.Files+1, p.result.Bytes+file.Size
		points, err := p.pointsAmong(file)
		if err != nil {
			return err
		}
		p.result.PointsRemoved += points
	}
	return nil
}

func (p *prune) pointsAmong(files ...state.File) (count int, err error) {
	for _, file := range files {
		if file.Kind != state.Metadata {
			continue
		}
		if _, found, err := p.replica.Ledger.Point(p.base.Absolute(file.Path)); err != nil {
			return 0, err
		} else if found {
			count++
		}
	}
	return count, nil
}
