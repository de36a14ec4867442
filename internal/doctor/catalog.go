package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// emptyTable is the metadata of the throwaway table.
const emptyTable = `{
"format-version": 2, "table-uuid": %q, "location": %s, "last-updated-ms": %d,
"properties": {%q: "false", "icemirror.doctor": "%d"},
"last-column-id": 1, "current-schema-id": 0,
"schemas": [{"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "id", "required": false, "type": "long"}]}],
"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}], "last-partition-id": 999,
"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}],
"last-sequence-number": 0, "current-snapshot-id": -1, "refs": {}, "snapshots": [], "snapshot-log": [], "metadata-log": []
}`

func destinationCatalog(permission string) advice { return advice{"destination.catalog", permission} }

// reachCatalog asks for a name that is not there, which takes no permission to list.
func (e *exam) reachCatalog(ctx context.Context) error {
	_, err := e.Engine.Destination.Catalog.Load(ctx, catalog.Name{Namespace: []string{"icemirror"}, Table: throwawayPrefix + "absent"})
	// Permissions may be confined to the replicas' namespaces, which the later checks try.
	if errors.Is(err, catalog.ErrDenied) {
		_, err = e.Engine.Destination.Catalog.Namespaces(ctx)
	}
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	return err
}

// checkDestinationName looks for the signs of a forgotten name that the config's own warnings do not cover.
func (e *exam) checkDestinationName(ctx context.Context) {
	if name := e.Config.SourceName(); !e.Config.DestinationLacksName() || name != "" && name != "default" {
		return
	}
	var reason string
	if _, err := fetch(ctx, e, e.Engine.Destination.Catalog.Namespaces); errors.Is(err, catalog.ErrOtherName) {
		reason = err.Error()
	} else if e.Config.Source.Catalog["type"] != "sql" {
		reason = "engines that call it by another name will find none"
	} else {
		return
	}
	warning := config.NamelessDestination(reason)
	e.note("config", Warning, warning.Problem, warning.Fix)
}

func (e *exam) skipThrowaway(ctx context.Context, hasCatalog bool, why string) {
	e.skip(why, "destination.create", "destination.swap", "destination.drop")
	if hasCatalog {
		e.checkConditional(ctx, false)
	} else {
		e.skip(why, "destination.conditional")
	}
}

// checkCatalog tries a throwaway table in a namespace that replicas will use:
// permissions are often by namespace, and catalogs have no way to take a new one back.
func (e *exam) checkCatalog(ctx context.Context, hasCatalog bool, current scratch, tables []selection.Table) {
	if !hasCatalog {
		e.skipThrowaway(ctx, false, "the catalog does not answer")
		return
	}
	if placer, ok := e.Engine.Destination.Catalog.(catalog.Placer); ok && placer.Placements().Managed {
		e.skipThrowaway(ctx, true, "this catalog assigns each table's folder, and icemirror never drops a table from it")
		return
	}
	for _, table := range tables {
		name := current.table(table.Destination.Namespace)
		admit := func(ctx context.Context) error { return e.Engine.Destination.Admit(ctx, name) }
		if !errors.Is(errors.Join(e.lookUp(ctx, name), e.withTimeout(ctx, admit)), catalog.ErrUnsupported) {
			e.tryTable(ctx, current, name)
			return
		}
	}
	e.skipThrowaway(ctx, true, "no selected table has a namespace to try a throwaway table in")
}

func (e *exam) tryTable(ctx context.Context, current scratch, name catalog.Name) {
	destination := e.Engine.Destination
	folder := e.throwawayFolder(ctx, name, current.tableUUID())
	move := func(n int, from *catalog.Pointer) (catalog.Pointer, error) {
		return fetch(ctx, e, func(ctx context.Context) (catalog.Pointer, error) {
			version := emptyVersion(folder, current.tableUUID(), n)
			if err := e.create(ctx, version.Location, version.Metadata); err != nil {
				return catalog.Pointer{}, err
			}
			if from == nil {
				return destination.Catalog.Create(ctx, name, version)
			}
			return destination.Catalog.Swap(ctx, name, *from, version)
		})
	}
	content, _ := json.Marshal(marker{markerFormat, name.Namespace}) // Strings always encode.
	var first catalog.Pointer
	err := e.withTimeout(ctx, func(ctx context.Context) error { return e.create(ctx, current.markerPath(), content) })
	if err == nil {
		first, err = move(0, nil)
	}
	created := e.judge("destination.create", err, "registered the throwaway table "+name.String(), Failed,
		destinationCatalog("creating namespaces and registering tables"))
	swapped := false
	if created {
		_, err = move(1, &first)
		swapped = e.judge("destination.swap", err, "moved its pointer", Failed, destinationCatalog("updating tables"))
	} else {
		e.skip("no table can be registered", "destination.swap")
	}
	if swapped {
		_, err = move(2, &first)
		e.judgeStaleSwap(ctx, err)
	} else {
		e.checkConditional(ctx, false)
	}

	// A create that failed may have taken effect, and an interrupted run clears up too.
	uncancelled := context.WithoutCancel(ctx)
	err = e.withTimeout(uncancelled, func(ctx context.Context) error { return e.drop(ctx, name) })
	if err == nil {
		// destination.delete has told of a store that does not let files go.
		_ = e.withTimeout(uncancelled, func(ctx context.Context) error { return e.deleteThrowaway(ctx, current, name) })
	}
	if created {
		e.judge("destination.drop", err, "dropped it", Warning, destinationCatalog("dropping tables, which drills and some renames need"))
	} else {
		e.skip("no table can be registered", "destination.drop")
	}
}

// throwawayFolder is where a replica of that name would lie. If the catalog will not say, registering it shows why.
func (e *exam) throwawayFolder(ctx context.Context, name catalog.Name, uuid string) (folder string) {
	destination := e.Engine.Destination
	_ = e.withTimeout(ctx, func(ctx context.Context) (err error) {
		folder, err = destination.ChooseFolder(ctx, name, uuid)
		return err
	})
	destination.Expect(name, folder)
	return folder
}

func emptyVersion(folder, tableUUID string, n int) catalog.Version {
	location, _ := json.Marshal(folder) // A string always encodes.
	return catalog.Version{
		Location: uri.Join(folder, "metadata", fmt.Sprintf("%05d-%s.metadata.json", n, uuid.NewString())),
		Metadata: fmt.Appendf(nil, emptyTable, tableUUID, location, time.Now().UnixMilli(), metadata.GCEnabled, n),
	}
}

func (e *exam) judgeStaleSwap(ctx context.Context, err error) {
	const check = "destination.conditional"
	switch {
	case err == nil:
		e.note(check, Failed, "a swap from a stale pointer was accepted, so a commit that someone else made to a replica could be lost",
			"use another catalog, or take away any cache in front of this one")
	case errors.Is(err, catalog.ErrConflict):
		e.checkConditional(ctx, true)
	default:
		e.note(check, Failed, err.Error(), destinationCatalog("updating tables").on(err))
	}
}

// checkConditional asks the catalog, because a stale swap is also refused by the
// look that comes before it, whatever the service would have done.
func (e *exam) checkConditional(ctx context.Context, tried bool) {
	const check = "destination.conditional"
	switch conditional, err := fetch(ctx, e, e.Engine.Destination.Catalog.Conditional); {
	case err != nil:
		e.note(check, Failed, err.Error(), destinationCatalog("reading the catalog's settings").on(err))
	case conditional && tried:
		e.note(check, OK, "the swap is conditional, and one from a stale pointer was refused", "")
	case conditional:
		e.note(check, OK, "this kind of catalog swaps conditionally; no stale swap was tried", "")
	default:
		verb := "is not"
		if !tried {
			verb = "may not be"
		}
		e.note(check, Warning, "the swap "+verb+" conditional: icemirror looks just before and after it, "+
			"and a commit by someone else in between would be lost",
			"let nothing else commit to the replicas; on a REST catalog, swap-mode: update is conditional, but cannot express every change")
	}
}
