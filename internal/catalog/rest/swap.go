package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

func (c *restCatalog) Swap(ctx context.Context, name catalog.Name, from catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	pointer, err := c.swap(ctx, name, from, to)
	if errors.Is(err, catalog.ErrNotFound) {
		err = fmt.Errorf("%w: %w", catalog.ErrConflict, err)
	}
	return pointer, failed("update", name, err)
}

// swapMode returns the way in which the next Swap of a table will begin.
func (c *restCatalog) swapMode(routes *routes) string {
	switch {
	case c.mode != modeAuto:
		return c.mode
	case c.noOverwrite.Load() || routes.server.limits.CurrentOnly || !routes.serves(registerTable):
		return modeUpdate
	}
	return modeOverwrite
}

// modeFor is swapMode for one change. If to is live, current must have its metadata.
func (c *restCatalog) modeFor(routes *routes, name catalog.Name, current catalog.Pointer, to catalog.Version) string {
	mode := c.swapMode(routes)
	if mode != modeOverwrite {
		return mode
	}
	if name.View {
		return modeUpdate // The protocol has no overwrite for views.
	}
	if to.Live && c.mode == modeAuto {
		change, err := routes.server.plan(current, to)
		// Not every server notices that a snapshot has changed under its id.
		doubtful := change.Replaces || change.Backdated && routes.server.recentOnly
		if err == nil && !doubtful {
			return modeUpdate
		}
	}
	return mode
}

func (c *restCatalog) swap(ctx context.Context, name catalog.Name, from catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	routes, _, err := c.locate(ctx, name)
	if err != nil {
		return catalog.Pointer{}, err
	}
	needsMetadata := to.Live || name.View || c.swapMode(routes) == modeUpdate
	current, err := c.loadUnmoved(ctx, name, from, needsMetadata)
	if err != nil {
		return catalog.Pointer{}, err
	}
	switch c.modeFor(routes, name, current, to) {
	case modeUpdate:
		pointer, err := c.update(ctx, name, current, to)
		if name.View || c.swapMode(routes) != modeOverwrite || !errors.Is(err, catalog.ErrUnsupported) {
			return pointer, err
		}
		// The commit was only preferred to an overwrite, and the server has rejected it. So overwrite.
		to.Live = false
		return c.swap(ctx, name, from, to)
	case modeDrop:
		return c.dropAndRegister(ctx, routes, name, from, to)
	}
	return c.overwrite(ctx, routes, name, from, to)
}

// loadUnmoved gives ErrConflict unless the name still points to from.
func (c *restCatalog) loadUnmoved(
	ctx context.Context, name catalog.Name, from catalog.Pointer, withMetadata bool,
) (catalog.Pointer, error) {
	current, err := c.load(ctx, name, !withMetadata)
	if err == nil && !current.Same(from) {
		err = fmt.Errorf("%w: it points to %s, not %s", catalog.ErrConflict, current.Location, from.Location)
	}
	return current, err
}

func (c *restCatalog) overwrite(
	ctx context.Context, routes *routes, name catalog.Name, from catalog.Pointer, to catalog.Version,
) (catalog.Pointer, error) {
	_, err := c.register(ctx, routes, name, to.Location, true)
	unserved := overwriteRefused(err)
	switch {
	case err == nil:
		c.overwrote.Store(true)
		current, err := c.load(ctx, name, false)
		if err != nil {
			return catalog.Pointer{}, err
		}
		return routes.server.confirmed(current, to)
	case unserved && c.mode != modeAuto:
		// The refusal's own cause is left out: its 409 is no conflict.
		return catalog.Pointer{}, fmt.Errorf("%w: the server does not register with overwrite (%s); set swap-mode to auto",
			catalog.ErrUnsupported, err.Error())
	case unserved:
		c.noOverwrite.Store(true)
	case c.mode != modeAuto || !answered(err, http.StatusForbidden, http.StatusConflict):
		return catalog.Pointer{}, err
	}
	// Polaris has a grant for overwrite alone, and Lakekeeper protects single tables from it. Both still take a commit.
	current, updateErr := c.loadUnmoved(ctx, name, from, true)
	if updateErr == nil {
		current, updateErr = c.update(ctx, name, current, to)
	}
	if updateErr != nil && !unserved {
		updateErr = fmt.Errorf("overwrite was refused (%s), and then: %w", err.Error(), updateErr)
	}
	return current, updateErr
}

// overwriteRefused recognises servers that ignore the field, and those that know and reject it.
func overwriteRefused(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return false
	}
	said := strings.ToLower(r.kind + " " + r.message)
	if r.status == http.StatusConflict {
		return strings.Contains(said, "exist")
	}
	return errors.Is(err, catalog.ErrUnsupported) || r.unrouted() && r.kind == "" || notServed(err) && strings.Contains(said, "overwrit")
}

func (c *restCatalog) dropAndRegister(
	ctx context.Context, routes *routes, name catalog.Name, from catalog.Pointer, to catalog.Version,
) (catalog.Pointer, error) {
	if err := errors.Join(routes.canRegister(name), ctx.Err()); err != nil {
		return catalog.Pointer{}, err
	}
	// An interrupt from here on would leave the name empty.
	ctx = context.WithoutCancel(ctx)
	dropErr := c.drop(ctx, name)
	if dropErr != nil && !transient(dropErr) {
		return catalog.Pointer{}, dropErr
	}
	// Registering is safe after a drop whose answer was lost: it fails if the name is still taken.
	pointer, err := c.register(ctx, routes, name, to.Location, false)
	switch {
	case err == nil:
		return c.registered(ctx, routes, name, pointer, to)
	case errors.Is(err, catalog.ErrConflict) && dropErr != nil:
		return catalog.Pointer{}, dropErr
	}
	if _, undoErr := c.register(ctx, routes, name, from.Location, false); undoErr != nil && !errors.Is(undoErr, catalog.ErrConflict) {
		return catalog.Pointer{}, fmt.Errorf("it was dropped, and neither %s (%s) nor the earlier %s (%s) could be registered; sync again",
			to.Location, err.Error(), from.Location, undoErr.Error())
	}
	return catalog.Pointer{}, err
}
