package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	throwawayPrefix = "icemirror_doctor_"
	// abandonedAfter is how old another run's files must be before they are taken for a killed run's.
	abandonedAfter = 10 * time.Minute
	markerFormat   = 1
)

var runID = regexp.MustCompile(`^(\d{1,12})_[0-9a-f]{8}$`)

// scratch names all that one run of doctor writes. Each name follows from the id, so
// that nothing read from the destination can choose what is dropped or deleted.
type scratch struct{ id, folder string }

// marker is written before the throwaway table, so that a later run can find it.
type marker struct {
	Format    int      `json:"format"`
	Namespace []string `json:"namespace"`
}

func (e *exam) runsFolder() string {
	return uri.Join(e.Engine.Destination.Warehouse, ledger.FolderName, "doctor")
}

func (e *exam) newScratch(at time.Time) scratch {
	return e.scratchOf(fmt.Sprintf("%d_%08x", at.Unix(), rand.Uint32()))
}

func (e *exam) scratchOf(id string) scratch { return scratch{id, uri.Join(e.runsFolder(), id)} }

func (r scratch) markerPath() string { return uri.Join(r.folder, "table.json") }

func (r scratch) table(namespace []string) catalog.Name {
	return catalog.Name{Namespace: namespace, Table: throwawayPrefix + r.id}
}

func (r scratch) tableUUID() string { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(r.id)).String() }

func (e *exam) deleteAll(ctx context.Context, folder string) error {
	files := e.Engine.Destination.Store
	_, abortErr := files.AbortUploads(ctx, folder, time.Now().Add(time.Hour))
	err := files.List(ctx, folder, "", func(file store.Object) error { return files.Delete(ctx, file.Path) })
	if err != nil {
		return fmt.Errorf("a few small files stay in %s: %w", folder, err)
	}
	return abortErr
}

// drop succeeds if the name is gone afterwards.
func (e *exam) drop(ctx context.Context, name catalog.Name) error {
	if err := e.Engine.Destination.Catalog.Drop(ctx, name); err != nil && !errors.Is(err, catalog.ErrNotFound) {
		if _, again := e.Engine.Destination.Catalog.Load(ctx, name); !errors.Is(again, catalog.ErrNotFound) {
			return fmt.Errorf("the empty table %s stays in the catalog: %w", name, err)
		}
	}
	return nil
}

// deleteThrowaway removes a dropped throwaway table's files, and then the marker.
func (e *exam) deleteThrowaway(ctx context.Context, r scratch, name catalog.Name) error {
	tableErr := e.deleteAll(ctx, e.throwawayFolder(ctx, name, r.tableUUID()))
	return errors.Join(tableErr, e.deleteAll(ctx, r.folder))
}

// removeLeftovers removes what killed runs left.
func (e *exam) removeLeftovers(ctx context.Context, hasCatalog bool) {
	if !hasCatalog {
		return
	}
	ids, err := fetch(ctx, e, func(ctx context.Context) ([]string, error) {
		return e.Engine.Destination.Store.Folders(ctx, e.runsFolder())
	})
	swept := false
	for _, id := range ids {
		parts := runID.FindStringSubmatch(id)
		if parts == nil || errors.Is(err, errNoAnswer) {
			continue
		}
		if began, _ := strconv.ParseInt(parts[1], 10, 64); time.Since(time.Unix(began, 0)) > abandonedAfter {
			swept = true
			failure := e.withTimeout(ctx, func(ctx context.Context) error { return e.removeScratch(ctx, e.scratchOf(id)) })
			err = cmp.Or(failure, err)
		}
	}
	if err != nil {
		e.note("leftovers", Warning, "what an earlier doctor left cannot be removed: "+err.Error(),
			"run doctor once with the pruner's credentials, or drop the tables named "+throwawayPrefix+"* and delete "+e.runsFolder())
	} else if swept {
		e.note("leftovers", OK, "removed what an earlier doctor left", "")
	}
}

func (e *exam) removeScratch(ctx context.Context, r scratch) error {
	content, err := store.ReadAll(ctx, e.Engine.Destination.Store, r.markerPath())
	if errors.Is(err, store.ErrNotFound) {
		return e.deleteAll(ctx, r.folder)
	} else if err != nil {
		return err
	}
	var found marker
	if json.Unmarshal(content, &found) != nil || found.Format != markerFormat {
		return fmt.Errorf("%s is not in format %d", r.markerPath(), markerFormat)
	}
	name := r.table(found.Namespace)
	if err := e.drop(ctx, name); err != nil {
		return err
	}
	return e.deleteThrowaway(ctx, r, name)
}
