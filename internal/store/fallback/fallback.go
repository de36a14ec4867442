// Package fallback makes a call with other credentials when a store denies the first.
package fallback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

// Choose makes an attempt on the stores that it picks for a path. A folder's path ends in a slash.
type Choose func(ctx context.Context, path string, attempt observe.Attempt) error

type chosen struct {
	observe.Relay
	choose Choose
}

// Store returns a store that leaves each call to choose.
func Store(choose Choose) store.Store {
	return chosen{choose: choose, Relay: func(ctx context.Context, call observe.Call, attempt observe.Attempt) error {
		switch call.Op {
		case observe.Part, observe.Commit, observe.Abort:
			return attempt(ctx, nil) // An upload keeps the credentials that it began with.
		case observe.Folders, observe.AbortUploads:
			return choose(ctx, uri.Join(call.Path, ""), attempt)
		default:
			return choose(ctx, call.Path, attempt)
		}
	}}
}

func (c chosen) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	return list(ctx, c, func(s store.Store) store.Lister[store.Object] { return s.List }, folder, after, visit)
}

func (c chosen) ListVersions(ctx context.Context, folder, after string, visit func(store.History) error) error {
	return list(ctx, c, func(s store.Store) store.Lister[store.History] { return s.ListVersions }, folder, after, visit)
}

// list goes on after the last file visited, so that a second attempt visits none twice.
func list[T store.Listed](
	ctx context.Context, c chosen, listerOf func(store.Store) store.Lister[T], folder, after string, visit func(T) error,
) error {
	var stopped error
	prefix := uri.Join(folder, "")
	err := c.choose(ctx, prefix, func(ctx context.Context, s store.Store) error {
		err := listerOf(s)(ctx, folder, after, func(file T) error {
			after, stopped = file.ListedPath()[len(prefix):], visit(file)
			return stopped
		})
		if stopped != nil {
			return nil // The visitor's errors say nothing of our credentials.
		}
		return err
	})
	return cmp.Or(stopped, err)
}

type pair struct {
	stores   [2]store.Store
	folderOf func(path string) string
	// accepted is set for a store once it has got a call through.
	accepted [2]atomic.Bool
	// secondFirst holds the folders in which the second store was the last to be accepted.
	secondFirst sync.Map
}

// Pair uses second for what first is denied in a cloud. Within each folder that folderOf
// names, it begins with the store that was last accepted, so that few requests are made twice.
func Pair(first, second store.Store, folderOf func(path string) string) store.Store {
	return Store((&pair{stores: [2]store.Store{first, second}, folderOf: folderOf}).choose)
}

func (p *pair) choose(ctx context.Context, path string, attempt observe.Attempt) error {
	if uri.Parse(path).Scheme == uri.File {
		return attempt(ctx, p.stores[0])
	}
	order := [2]int{0, 1}
	// Looking for credentials that are not there can take seconds, so a first store that has never worked goes last.
	if p.accepted[1].Load() {
		if _, known := p.secondFirst.Load(p.folderOf(path)); known || !p.accepted[0].Load() {
			order = [2]int{1, 0}
		}
	}
	var errs [2]error
	for turn, i := range order {
		err := attempt(ctx, p.stores[i])
		if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrExists) {
			p.accept(i, path, turn > 0)
			return err
		}
		if !errors.Is(err, store.ErrDenied) && (turn == 0 || errors.Is(err, store.ErrCannotCopy)) {
			return err
		}
		errs[i] = err
	}
	if strings.Contains(errs[0].Error(), errs[1].Error()) {
		return errs[0]
	}
	return fmt.Errorf("%s; then: %s%.0w", errs[0].Error(), errs[1].Error(), errs[order[1]])
}

func (p *pair) accept(i int, path string, afterDenial bool) {
	p.accepted[i].Store(true)
	if i == 1 {
		p.secondFirst.LoadOrStore(p.folderOf(path), true)
	} else if afterDenial {
		p.secondFirst.Delete(p.folderOf(path))
	}
}
