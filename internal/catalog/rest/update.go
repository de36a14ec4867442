package rest

import (
	"context"
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/rest/commit"
)

const swapModeAdvice = "if the server registers with overwrite, run this once with the catalog property swap-mode: overwrite, " +
	"and otherwise with swap-mode: drop-and-register"

// plan returns the commit that turns current into to.
func (s server) plan(current catalog.Pointer, to catalog.Version) (commit.Request, error) {
	plan := commit.Plan
	if s.limits.CurrentOnly {
		plan = commit.PlanCurrent
	}
	change, err := plan(current.Metadata, to.Metadata)
	if err != nil {
		return change, fmt.Errorf("%w: a commit cannot make this change, because %w; %s", catalog.ErrUnsupported, err, swapModeAdvice)
	}
	return change, nil
}

// update has the server rebuild current into to, in one conditional commit.
func (c *restCatalog) update(ctx context.Context, name catalog.Name, current catalog.Pointer, to catalog.Version) (catalog.Pointer, error) {
	routes, address, err := c.locate(ctx, name)
	if err != nil {
		return catalog.Pointer{}, err
	}
	send := func(change commit.Request) (catalog.Pointer, error) {
		if len(change.Updates) == 0 {
			return routes.server.confirmed(current, to)
		}
		sent, err := pointerIn(post(ctx, c.client, address, change))
		if err == nil && strings.HasPrefix(sent.Location, "http") {
			// Older Nessies answer a commit with an address of their own, and only a load with the file's.
			// See https://github.com/projectnessie/nessie/pull/10508.
			sent, err = c.load(ctx, name, false)
		}
		if err != nil {
			return catalog.Pointer{}, err
		}
		return routes.server.confirmed(sent, to)
	}
	change, err := routes.server.plan(current, to)
	if err != nil {
		return catalog.Pointer{}, err
	}
	current, err = send(change)
	if notServed(err) {
		return catalog.Pointer{}, fmt.Errorf("%w: the commit was rejected (%w); %s", catalog.ErrUnsupported, err, swapModeAdvice)
	}
	if err != nil {
		return catalog.Pointer{}, err
	}
	// The table is right now, and so a second plan is nearly always empty. The exception is
	// a snapshot that reached main some time after it was written: the server has logged it
	// as current since it was written, which only another commit can take back.
	if change, err = routes.server.plan(current, to); err == nil && change.CutsLog {
		if current, err = send(change); err != nil {
			// The cause is left out, since ErrUnsupported would promise that nothing was done.
			return catalog.Pointer{}, fmt.Errorf("the commit was made, but its snapshot log could not be corrected: %s", err.Error())
		}
	}
	return current, nil
}

func (c *restCatalog) CheckSwap(ctx context.Context, name catalog.Name, to catalog.Version) (catalog.Forecast, error) {
	routes, _, err := c.locate(ctx, name)
	if err != nil {
		return catalog.Forecast{}, err
	}
	current, err := c.load(ctx, name, false)
	if err != nil {
		return catalog.Forecast{}, failed("load", name, err)
	}
	if c.modeFor(routes, name, current, to) != modeUpdate && c.overwrites(routes) {
		return catalog.Forecast{Unconditional: true}, nil
	}
	change, err := routes.server.plan(current, to)
	if err != nil && name.View && routes.canRegister(name) != nil {
		err = fmt.Errorf("%w: the server can neither register a view nor replay these versions of it; "+
			"give it the new query with your engine, and end the promotion with `icemirror promote --undo`", catalog.ErrUnsupported)
	}
	return catalog.Forecast{CutsLog: change.ShortensLog}, failed("update", name, err)
}
