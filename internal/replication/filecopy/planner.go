package filecopy

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

// maxCounted bounds the planner's memory. Past it, a file that several manifests
// name counts several times, so the plan becomes an upper bound.
const maxCounted = 2 << 20

// planner is the visitor that only counts.
type planner struct {
	copier *Copier
	seed   maphash.Seed

	mu      sync.Mutex
	counted map[uint64]struct{}
	totals  Totals
	refused scope.RefusedError
}

func (p *planner) leaf(_ context.Context, file *state.File, entry rewrite.File) error {
	if _, _, err := p.copier.Source.Locate(entry.Path); err != nil {
		return err
	}
	_, hasTwin, err := p.copier.twin(file)
	if err != nil {
		return err
	}
	damaged := p.copier.Overwrite[p.copier.Base.Absolute(file.Path)]
	key := maphash.String(p.seed, file.Path)
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, counted := p.counted[key]; counted || file.Kind == state.Data && listed(file) && !damaged {
		return nil
	}
	if len(p.counted) < maxCounted {
		p.counted[key] = struct{}{}
	}
	switch f, size := p.copier, max(entry.Size, 0); {
	case hasTwin && !damaged:
		p.totals.Adopted++
		f.expect(1, 0)
	case file.Kind == state.Data:
		p.totals.Add(Totals{Copied: 1, BytesCopied: size})
		f.expect(f.Lane.CopyRequests(size, f.Adopt), size)
	default:
		p.totals.Add(Totals{Rewritten: 1, BytesRewritten: size})
		f.expect(1+f.Lane.WriteRequests(size), size)
	}
	return p.report(entry, false)
}

func (p *planner) parent(_ context.Context, file *state.File, entry rewrite.File, _ func() ([]byte, error)) error {
	if p.copier.keeps(file.Source) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals.Rewritten++
	if file.Kind == state.ManifestList {
		return nil
	}
	return p.report(entry, true)
}

func (p *planner) report(entry rewrite.File, isManifest bool) error {
	if p.copier.Lacking == nil {
		return nil
	}
	return p.copier.Lacking(entry, isManifest)
}

func (*planner) finished(context.Context, state.File) error { return nil }

func (p *planner) tolerate(err error) error {
	refused, ok := errors.AsType[*scope.RefusedError](err)
	if !ok {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refused.Merge(refused)
	return nil
}
