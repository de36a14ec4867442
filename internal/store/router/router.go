// Package router joins the storage back ends into one store, by each path's scheme.
package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/azure"
	"github.com/icemirror/icemirror/internal/store/gcs"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/s3"
)

type router struct {
	observe.Relay
	disk   store.Store
	clouds map[string]*cloud
}

// New returns a store for every scheme that icemirror can reach. It is also a
// store.Copier. The values of known properties are checked now, but a cloud is
// opened, and its credentials looked for, only when a path first leads there.
//
// Local disk is confined to the folders in confineLocalTo, if there are any.
// Those on other stores allow nothing on local disk, but do turn confinement on.
func New(props map[string]string, confineLocalTo ...string) (store.Store, error) {
	props = maps.Clone(props)
	amazon, amazonErr := s3.Parse(props)
	google, googleErr := gcs.Parse(props)
	microsoft, microsoftErr := azure.Parse(props)
	if err := errors.Join(amazonErr, googleErr, microsoftErr); err != nil {
		return nil, err
	}
	r := &router{disk: local.New(), clouds: map[string]*cloud{
		uri.S3:    {open: amazon.Open},
		uri.GCS:   {open: google.Open},
		uri.Azure: {open: microsoft.Open},
	}}
	r.Relay = r.forward
	if len(confineLocalTo) > 0 {
		r.disk = local.Confined(confineLocalTo...)
	}
	return r, nil
}

// Keys returns the storage properties that the back ends read, sorted. One that
// ends in a dot is a prefix, which an account's name or host follows.
func Keys() []string {
	return slices.Sorted(slices.Values(slices.Concat(s3.Keys(), gcs.Keys(), azure.Keys())))
}

func (r *router) forward(ctx context.Context, call observe.Call, attempt observe.Attempt) error {
	s, err := r.pick(ctx, call.Path)
	if err != nil {
		return err
	}
	return attempt(ctx, s)
}

func (r *router) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	s, err := r.pick(ctx, to)
	if err != nil {
		return store.Object{}, err
	}
	copier, ok := s.(store.Copier)
	if !ok || uri.Parse(from).Scheme != uri.Parse(to).Scheme {
		return store.Object{}, fmt.Errorf("copy %s to %s: %w", from, to, store.ErrCannotCopy)
	}
	return copier.CopyFrom(ctx, from, to, mode)
}

func (r *router) pick(ctx context.Context, path string) (store.Store, error) {
	u := uri.Parse(path)
	cloud, known := r.clouds[u.Scheme]
	switch {
	case u.Scheme == uri.File:
		return r.disk, nil
	case u.Scheme == "":
		return nil, fmt.Errorf("%q is a relative path; give a full one, or use read-from to say where such files are", path)
	case !known:
		return nil, fmt.Errorf("%s: icemirror cannot reach %s storage; "+
			"use read-from to say where else the files are, such as on a mounted disk", path, u.Scheme)
	case u.Authority == "":
		return nil, fmt.Errorf("%s names no bucket; correct it, or use read-from to say where the file is", path)
	}
	opened, err := cloud.get(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the store of %s: %w", path, err)
	}
	return opened, nil
}

// cloud does not remember a failure to open, so a long run outlives one.
type cloud struct {
	open   func(context.Context) (store.Store, error)
	mu     sync.Mutex
	opened store.Store
}

func (c *cloud) get(ctx context.Context) (_ store.Store, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened == nil {
		c.opened, err = c.open(ctx)
	}
	return c.opened, err
}
