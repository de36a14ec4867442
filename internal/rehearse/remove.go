package rehearse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

const tryAgain = "; the next rehearsal then removes what is left"

// removal takes away what one rehearsal made. It drops and deletes nothing that lacks that rehearsal's id in its name.
type removal struct {
	*rehearsal
	leftovers leftovers
	// failures tell of what other rights might remove, and unremovable of what icemirror never removes.
	failures, unremovable []error
	// tablesStay says that the record is still needed.
	tablesStay bool
}

func (r *rehearsal) removeOwn(ctx context.Context) {
	places := slices.DeleteFunc(slices.Clone(r.plan.places), func(p place) bool { return !slices.Contains(r.touched, p.Side) })
	if len(places) > 0 {
		r.remove(context.WithoutCancel(ctx), leftovers{r.id, places, r.folders.all()}, "clean-up", doctor.Failed)
		return
	}
	_ = os.Remove(lock(r.id).Path())
	r.add(doctor.Finding{Check: "clean-up", Status: doctor.OK, Detail: "nothing was made"})
}

func (r *rehearsal) removeEarlier(ctx context.Context) {
	for _, e := range r.plan.earlier {
		r.remove(ctx, e, "leftovers", doctor.Warning)
		// A namespace that it made is gone now, and this rehearsal makes it again.
		for i, p := range r.plan.places {
			wasNew := func(other place) bool { return other.New && other.String() == p.String() }
			r.plan.places[i].New = p.New || slices.ContainsFunc(e.places, wasNew)
		}
	}
}

func (r *rehearsal) leaveAlone(other id, why, fix string) {
	r.plan.leftAlone = append(r.plan.leftAlone, doctor.Finding{
		Check: "leftovers", Status: doctor.Warning, Detail: fmt.Sprintf("what the rehearsal %s made stays, since %s", other, why), Fix: fix,
	})
}

func (r *rehearsal) remove(ctx context.Context, all leftovers, check string, ifDenied doctor.Status) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	x := &removal{rehearsal: r, leftovers: all}
	x.run(ctx)

	finding := doctor.Finding{Check: check, Status: doctor.OK, Detail: "removed the tables and folders of " + string(all.id)}
	var left []string
	for _, err := range slices.Concat(x.failures, x.unremovable) {
		left = append(left, err.Error())
	}
	if left = distinct(left); len(left) > 0 {
		finding.Status = doctor.Warning
		finding.Detail = "could not remove " + strings.Join(left, "; ")
		finding.Fix = "remove that by hand"
	}
	if len(x.failures) > 0 {
		finding.Status = ifDenied
		finding.Fix = r.fixFor(sourceRehearsal, x.failures[0]) + tryAgain
	}
	r.report.LeftBehind = distinct(append(r.report.LeftBehind, left...))
	r.add(finding)
}

func (x *removal) run(ctx context.Context) {
	x.clearSide(ctx, source)
	x.clearSide(ctx, destination)
	if len(x.failures) > 0 || x.tablesStay {
		return
	}
	files, own := x.link.Destination.Store, x.folderOf(x.leftovers.id)
	// The record goes last.
	for _, folder := range []string{uri.Join(own, ledger.FolderName), x.notesOf(x.leftovers.id), own} {
		if err := deleteFolder(ctx, files, folder); err != nil {
			x.note(err, "the folder %s", own)
			return
		}
	}
	_ = os.Remove(lock(x.leftovers.id).Path())
}

func (x *removal) clearSide(ctx context.Context, s side) {
	places := slices.DeleteFunc(slices.Clone(x.leftovers.places), func(p place) bool { return p.Side != s })
	folders := slices.DeleteFunc(slices.Clone(x.leftovers.folders), func(f folder) bool { return f.Side != s })
	if len(places) == 0 {
		return
	}
	for _, f := range folders {
		x.side(s).Expect(catalog.Name{Namespace: placeOf(f, places).Namespace, Table: string(x.leftovers.id) + "_gone"}, f.Path)
	}
	before := len(x.failures)
	for _, p := range places {
		x.dropTables(ctx, p)
	}
	// A table that has lost its files would break whoever reads its namespace.
	if len(x.failures) > before {
		return
	}
	for _, f := range folders {
		x.note(x.deleteFolder(ctx, f, placeOf(f, places)), "the folder %s at the %s", f.Path, s)
	}
	for _, p := range places {
		x.dropNamespace(ctx, p)
	}
}

// placeOf tells by a folder's path which of its side's namespaces it was made for.
func placeOf(f folder, places []place) place {
	if strings.Contains(f.Path, pattern.StrandedNamespace) {
		return places[len(places)-1]
	}
	return places[0]
}

func (x *removal) note(err error, what string, args ...any) {
	if err == nil {
		return
	}
	err = fmt.Errorf("%s: %w", fmt.Sprintf(what, args...), err)
	if errors.Is(err, catalog.ErrUnsupported) {
		x.unremovable = append(x.unremovable, err)
		x.tablesStay = true
	} else {
		x.failures = append(x.failures, err)
	}
}

func (x *removal) dropTables(ctx context.Context, p place) {
	tables := x.side(p.Side).Catalog
	entries, err := tables.List(ctx, p.Namespace)
	if !isAbsent(err) {
		x.note(err, "any tables named *%s* in %s", x.leftovers.id, p)
	}
	for _, entry := range entries {
		if !strings.Contains(entry.Name.Table, string(x.leftovers.id)) || entry.Foreign != "" {
			continue
		}
		// Some catalogs vend credentials for a folder only while its table exists. This call gets them, for the deletes that follow.
		if at, err := tables.Load(ctx, entry.Name); err == nil {
			_, _ = x.filesOf(p.Side).Stat(ctx, at.Location)
		}
		err := tables.Drop(ctx, entry.Name)
		if err != nil && !errors.Is(err, catalog.ErrUnsupported) {
			// The reply may have been lost.
			if _, again := tables.Load(ctx, entry.Name); errors.Is(again, catalog.ErrNotFound) {
				continue
			}
		}
		x.note(err, "the table %s at the %s, with its files", entry.Name, p.Side)
	}
}

func (x *removal) deleteFolder(ctx context.Context, f folder, in place) error {
	if f.Side == destination {
		return deleteFolder(ctx, x.link.Destination.Store, f.Path)
	}
	// On local disk, the folders that a delete empties go too, up to the store's root.
	root := uri.Dir(f.Path)
	if in.New && slices.Contains(in.Namespace, uri.Base(root)) {
		root = uri.Dir(root)
	}
	files, err := x.link.WriteSource(root)
	if err != nil {
		return err
	}
	return deleteFolder(ctx, files, f.Path)
}

func deleteFolder(ctx context.Context, files store.Store, folder string) error {
	// Only a killed rehearsal leaves uploads. A denial is no failure, since nothing else at the source needs the right to list them.
	if _, err := files.AbortUploads(ctx, folder, time.Now().Add(time.Hour)); err != nil && !errors.Is(err, store.ErrDenied) {
		return err
	}
	paths, err := store.Paths(ctx, files, folder, "")
	for _, path := range paths {
		if err := files.Delete(ctx, path); err != nil {
			return err
		}
	}
	return err
}

// dropNamespace leaves one that was there before, or that others have put a table in.
func (x *removal) dropNamespace(ctx context.Context, p place) {
	if !p.New {
		return
	}
	tables := x.side(p.Side).Catalog
	if namespaces, err := tables.Namespaces(ctx); err == nil && !p.isIn(namespaces) {
		return
	}
	if entries, err := tables.List(ctx, p.Namespace); len(entries) > 0 || isAbsent(err) {
		return
	}
	err := errors.New("icemirror drops no namespace from this kind of catalog")
	if dropper, ok := tables.(catalog.NamespaceDropper); ok {
		err = dropper.DropNamespace(ctx, p.Namespace)
	}
	if err != nil && !errors.Is(err, catalog.ErrConflict) && !errors.Is(err, catalog.ErrNotFound) {
		x.unremovable = append(x.unremovable, fmt.Errorf("%s, which is empty: %w", p, err))
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, catalog.ErrNotFound) || errors.Is(err, catalog.ErrNoCatalog)
}
