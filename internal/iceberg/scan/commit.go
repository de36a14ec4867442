package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// loggedVersions is how many earlier metadata files engines list by default.
const loggedVersions = 100

// committer is a table as iceberg-go's catalog.
type committer struct {
	table *Table
	files *files
	// base is what iceberg-go was given.
	base table.Metadata
}

// LoadTable is only called to retry a commit, which CommitTable never asks for.
func (committer) LoadTable(context.Context, table.Identifier) (*table.Table, error) {
	return nil, errors.ErrUnsupported
}

// CommitTable ignores the requirements, because the swap fails on any change at all.
func (c committer) CommitTable(
	ctx context.Context, _ table.Identifier, _ []table.Requirement, updates []table.Update,
) (table.Metadata, string, error) {
	next, err := table.UpdateTableMetadata(c.base, updates, "")
	if err != nil {
		return nil, "", err
	}
	text, err := c.table.withCommit(next)
	if err == nil {
		text, err = c.withListKeys(ctx, text)
	}
	if err == nil {
		err = c.files.note(c.table.publish(ctx, text))
	}
	return next, c.table.pointer.Location, err
}

// withCommit adds iceberg-go's new snapshots to the table's own metadata, which otherwise stays as its writer left it.
func (t *Table) withCommit(next table.Metadata) ([]byte, error) {
	doc, err := metadata.Fields(t.meta.plain)
	if err != nil {
		return nil, err
	}
	snapshots, err := items(doc.Get("snapshots"))
	if err != nil {
		return nil, err
	}
	for _, snapshot := range next.Snapshots() {
		if snapshot.ManifestList == normalList {
			continue
		}
		text, err := json.Marshal(snapshot)
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, unaliasJSON(text))
	}
	doc.Set("snapshots", rawjson.Array(snapshots))
	if next.Version() > 1 {
		doc.Set("last-sequence-number", rawjson.Int(next.LastSequenceNumber()))
	}
	if next.Version() > 2 {
		doc.Set("next-row-id", rawjson.Int(next.NextRowID()))
	}
	log := append([]metadata.LogEntry{}, t.meta.MetadataLog[max(len(t.meta.MetadataLog)-loggedVersions+1, 0):]...)
	text, err := json.Marshal(append(log, metadata.LogEntry{TimestampMS: t.meta.LastUpdatedMS, File: t.pointer.Location}))
	if err != nil {
		return nil, err
	}
	doc.Set("metadata-log", text)
	if current := next.CurrentSnapshot(); current != nil {
		if err := addMain(&doc); err != nil {
			return nil, err
		}
		// Java refuses logs whose times run backwards, and the last writer's clock may be ahead of ours.
		if err := metadata.SetCurrent(&doc, current.SnapshotID, max(current.TimestampMs, t.meta.LastUpdatedMS)); err != nil {
			return nil, err
		}
	}
	return doc.Value(), nil
}

func items(array rawjson.Value) ([]rawjson.Value, error) {
	if array.IsNull() {
		return nil, nil
	}
	return array.Items()
}

// addMain gives a table that lacks it the branch main, for the caller to point.
func addMain(doc *rawjson.Object) error {
	if doc.Get("refs").IsNull() {
		doc.Set("refs", rawjson.Value(`{}`))
	}
	return doc.Edit("refs", rawjson.Members(func(refs *rawjson.Object) error {
		if refs.Get("main").IsNull() {
			refs.Set("main", rawjson.Value(`{"type":"branch"}`))
		}
		return nil
	}))
}

func (t *Table) publish(ctx context.Context, text []byte) error {
	name := fmt.Sprintf("%05d-%s.metadata.json", nextVersion(t.pointer.Location), uuid.NewString())
	meta, err := readMetadata(name, text)
	if err != nil {
		return err
	}
	next := catalog.Version{Location: uri.Join(meta.folder(table.WriteMetadataPathKey, "metadata"), name), Metadata: text}
	if err := t.store.Put(ctx, next.Location, next.Metadata, store.CreateOnly); err != nil {
		return err
	}
	var pointer catalog.Pointer
	if t.pointer.Location == "" {
		pointer, err = t.catalog.Create(ctx, t.name, next)
	} else {
		pointer, err = t.catalog.Swap(ctx, t.name, t.pointer, next)
	}
	if err != nil {
		// The write may have taken effect, and only its reply been lost.
		if pointer, _ = t.catalog.Load(ctx, t.name); pointer.Location != next.Location {
			return err
		}
	}
	t.meta, t.pointer = meta, pointer
	t.keys.Add(meta.Table)
	return nil
}

func nextVersion(metadataLocation string) int {
	digits, _, _ := strings.Cut(uri.Base(metadataLocation), "-")
	version, err := strconv.Atoi(digits)
	if err != nil {
		return 0
	}
	return version + 1
}
