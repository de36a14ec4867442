package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

var (
	errOutage   = errors.New("the source's region is down")
	errInjected = errors.New("injected fault")
	errDenied   = fmt.Errorf("%w, %w", catalog.ErrDenied, store.ErrDenied)
)

// call is a request to a store or a catalog.
type call struct {
	op, target string
	atSource   bool
	writes     bool
	// moves says that it writes to a catalog.
	moves bool
}

func (c call) String() string { return c.op + " " + c.target }

// through makes a call for the process, unless an outage or its fault is in the way.
func (p *process) through(c call, proceed func() error) error {
	p.gate.Lock()
	defer p.gate.Unlock()
	p.world.reach(time.Now())
	effect := p.fault.effectOn(c)
	if effect != none && !p.dead {
		p.stopped, p.struck = true, c
		p.world.detail("`%s` %s %s", p, effect, c)
	}
	if effect == pauses && !p.dead {
		p.wait()
	}
	p.dead = p.dead || effect == diesBefore
	switch {
	case p.dead || effect == failsAt:
		return errInjected
	case effect == isDenied:
		return errDenied
	case c.atSource && p.config.outage:
		return errOutage
	}
	if c.writes {
		p.writes = append(p.writes, c.String())
	}
	err := proceed()
	p.dead = effect == diesAfter
	if p.dead || effect == losesReply {
		return errInjected
	}
	return err
}

// wrapStore puts the model's disk in the place of the real one, which is still asked what the command may reach.
func (p *process) wrapStore(_ string, confined store.Store) store.Store {
	w := p.world
	return observe.Intercept(w.disk, func(made observe.Call, proceed func() error) error {
		// The real store of a bucket would make a request.
		if uri.Parse(made.Path).Scheme == uri.File {
			if _, err := confined.Stat(context.Background(), made.Path); errors.Is(err, store.ErrDenied) {
				return err
			}
		}
		c := call{op: string(made.Op), target: made.Path, atSource: uri.Within(made.Path, p.config.source.warehouse)}
		switch made.Op {
		case observe.List, observe.ListVersions:
			// Its visitor may make calls too.
			if err := p.through(c, func() error { return nil }); err != nil {
				return err
			}
			return proceed()
		case observe.Put, observe.Commit, observe.Delete, observe.DeleteVersion, observe.Lock:
			c.writes = true
			return p.through(c, func() error { return p.write(made, proceed) })
		default:
			return p.through(c, proceed)
		}
	})
}

func (p *process) write(made observe.Call, proceed func() error) error {
	if err := proceed(); err != nil {
		return err
	}
	w := p.world
	w.judgeWrite(p, made.Path)
	switch {
	case made.Op == observe.Put || made.Op == observe.Commit:
		w.noteCopy(made.Path)
	case made.Op == observe.Delete:
		w.judgeDeleteInPause(p, made.Path)
	case made.Op == observe.DeleteVersion && p.args[0] == "verify":
		w.violate("a repair destroyed a version", "`%s`: %s", p, made.Path)
	}
	return nil
}

func (p *process) wrapCatalog(side string, opened catalog.Catalog) catalog.Catalog {
	if opened == nil {
		return nil
	}
	watched := watchedCatalog{opened, p, p.config.destination}
	if side == "source" {
		watched.site = p.config.source
	}
	if p.world.limits.WritesMetadata {
		return watched
	}
	return pointerLister{watched}
}

// pointerLister is a catalog whose listings have the pointers, so that `run` need not poll each table.
type pointerLister struct{ watchedCatalog }

func (pointerLister) ListedAs(table string) string { return table }

func (c pointerLister) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	entries, err := c.watchedCatalog.List(ctx, namespace)
	pointers := c.site.catalog.Backup()
	for i := range entries {
		entries[i].Location = pointers[entries[i].Name.String()]
	}
	return entries, err
}

// watchedCatalog is a site's catalog as one process sees it. The one that the config names is only closed.
type watchedCatalog struct {
	catalog.Catalog
	process *process
	site    *site
}

func (c watchedCatalog) Limits(context.Context) (catalog.Limits, error) {
	return c.process.world.limits, nil
}

func (watchedCatalog) NamespaceFolder(context.Context, []string) (string, error) { return "", nil }

func (watchedCatalog) CheckSwap(context.Context, catalog.Name, catalog.Version) (catalog.Forecast, error) {
	return catalog.Forecast{}, nil
}

func (c watchedCatalog) read(op, target string, proceed func() error) error {
	return c.process.through(call{op: op, target: c.site.name + ":" + target, atSource: c.site == c.process.config.source}, proceed)
}

func (c watchedCatalog) write(op string, name catalog.Name, proceed func() error) error {
	made := call{op: op, target: c.site.name + ":" + name.String(), atSource: c.site == c.process.config.source, writes: true, moves: true}
	return c.process.through(made, proceed)
}

// move judges a write that changes what one name points at.
func (c watchedCatalog) move(ctx context.Context, op string, name catalog.Name, proceed func() error) error {
	w, at := c.process.world, place{c.site, name.String()}
	return c.write(op, name, func() error {
		// A paused process's own clock has stood still, and with it the timer of its lease.
		if deadline, leased := ctx.Deadline(); leased && w.now().After(deadline) {
			w.detail("`%s` is too late for %s", c.process, at)
			return context.DeadlineExceeded
		}
		from := w.at(at)
		if err := proceed(); err != nil {
			return err
		}
		w.judgeMove(move{c.process, at, from, w.at(at)})
		return nil
	})
}

func (c watchedCatalog) Namespaces(ctx context.Context) (all [][]string, err error) {
	err = c.read("namespaces", "", func() error {
		all, err = c.site.catalog.Namespaces(ctx)
		return err
	})
	return all, err
}

func (c watchedCatalog) List(ctx context.Context, namespace []string) (entries []catalog.Entry, err error) {
	err = c.read("list", namespace[0], func() error {
		entries, err = c.site.catalog.List(ctx, namespace)
		return err
	})
	return entries, err
}

func (c watchedCatalog) Load(ctx context.Context, name catalog.Name) (at catalog.Pointer, err error) {
	err = c.read("load", name.String(), func() error {
		at, err = c.site.catalog.Load(ctx, name)
		return err
	})
	return at, err
}

func (c watchedCatalog) Create(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Pointer, error) {
	return pointerTo(to, c.move(ctx, "create", name, func() error {
		_, err := c.site.catalog.Create(ctx, name, to)
		return err
	}))
}

func (c watchedCatalog) Swap(ctx context.Context, name catalog.Name, from catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	return pointerTo(to, c.move(ctx, "swap", name, func() error {
		_, err := c.site.catalog.Swap(ctx, name, from, to)
		return err
	}))
}

func pointerTo(to catalog.Version, err error) (catalog.Pointer, error) {
	if err != nil {
		return catalog.Pointer{}, err
	}
	return catalog.Pointer{Location: to.Location}, nil
}

func (c watchedCatalog) Drop(ctx context.Context, name catalog.Name) error {
	return c.move(ctx, "drop", name, func() error { return c.site.catalog.Drop(ctx, name) })
}

func (c watchedCatalog) Rename(ctx context.Context, from, to catalog.Name) error {
	return c.write("rename", from, func() error {
		if err := c.site.catalog.Rename(ctx, from, to); err != nil {
			return err
		}
		c.process.world.judgeRename(c.process, place{c.site, from.String()}, place{c.site, to.String()})
		return nil
	})
}
