package replica

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// A table that is created during a promotion has no receipts until a failback. If the catalog loses it, only its files tell of it.

// maxTableDepth is how far below the warehouse a table's folder is looked for.
const maxTableDepth = 6

// Unaccounted warns of each table in the warehouse that was written to since the first of
// these replicas' promotions, and that neither receipts nor the catalog know. An error says that there may be more.
func (d Destination) Unaccounted(ctx context.Context, replicas []*Replica) (warnings []string, _ error) {
	var since time.Time
	for _, r := range replicas {
		if fence := r.Summary().Promoted; fence != nil {
			since = Earliest(since, fence.Time)
		}
	}
	// The warehouse's other tables are nothing to a rehearsal.
	if since.IsZero() || d.Managed() || d.Records != "" {
		return nil, nil
	}
	files, err := d.tablesWrittenSince(ctx, since)
	if len(files) > 0 {
		_, doubt := d.AsSource().Search(ctx, func(table Found) bool {
			delete(files, table.Identity())
			return len(files) == 0
		})
		if UnlessDenied(doubt) != nil {
			files, err = nil, doubt
		}
	}
	if err != nil {
		err = fmt.Errorf("not all of the warehouse could be searched for tables that were created during the promotion; "+
			"if the catalog has lost tables, look for their folders yourself: %w", err)
	}
	for _, file := range slices.Sorted(maps.Values(files)) {
		warnings = append(warnings, fmt.Sprintf("%s has a table that was written to during the promotion, and that the catalog lacks; "+
			"unless it was dropped on purpose, make sure of its newest metadata file, %s, register that with your engine, "+
			"and take it to the source with `icemirror failback` and its name", uri.Dir(uri.Dir(file)), file))
	}
	return warnings, err
}

// tablesWrittenSince gives the newest metadata file of each table outside the replicas' folders, by its identity.
// It goes on past a folder that cannot be read.
func (d Destination) tablesWrittenSince(ctx context.Context, since time.Time) (files map[string]string, failure error) {
	files = map[string]string{}
	level := []string{d.Warehouse}
	for depth := 0; depth <= maxTableDepth && len(level) > 0; depth++ {
		listings := Map(level, func(folder string) (l listing) {
			l.folders, l.err = d.Store.Folders(ctx, folder)
			return l
		})
		var next []string
		for i, folder := range level {
			children := listings[i].folders
			failure = cmp.Or(failure, listings[i].err)
			if depth > 0 && slices.Contains(children, ledger.FolderName) {
				continue
			}
			isTable := false
			if slices.Contains(children, "metadata") {
				var err error
				isTable, err = d.addTablesIn(ctx, uri.Join(folder, "metadata"), since, files)
				failure = cmp.Or(failure, err)
			}
			for _, name := range children {
				tablesOwn := isTable && (name == "data" || name == "metadata") || strings.Contains(name, "=")
				if !tablesOwn && !strings.HasPrefix(name, ledger.FolderName) {
					next = append(next, uri.Join(folder, name))
				}
			}
		}
		level = next
	}
	return files, failure
}

type listing struct {
	folders []string
	err     error
}

// addTablesIn allows for several tables in one folder, as when a name is used again.
func (d Destination) addTablesIn(ctx context.Context, folder string, since time.Time, files map[string]string) (isTable bool, _ error) {
	var written []store.Object
	err := d.Store.List(ctx, folder, "", func(object store.Object) error {
		if uri.Dir(object.Path) != folder || !isMetadataFile(object.Path) {
			return nil
		}
		isTable = true
		// Some stores give whole seconds.
		if !object.Modified.Before(since.Truncate(time.Second)) {
			written = append(written, object)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	slices.SortFunc(written, newestFirst)
	superseded := map[string]bool{}
	for _, object := range written {
		if superseded[uri.Base(object.Path)] {
			continue
		}
		document, err := ReadFile(ctx, d.Store, object.Path)
		if IsLost(err) {
			continue
		} else if err != nil {
			return false, err
		}
		for _, entry := range document.MetadataLog {
			superseded[uri.Base(entry.File)] = true
		}
		role := document.Properties[metadata.Role]
		if (role == "" || role == metadata.RolePrimary) && files[document.Identity()] == "" {
			files[document.Identity()] = object.Path
		}
	}
	return isTable, nil
}
