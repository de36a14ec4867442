package scan

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
)

// liveFile is a manifest's entry with all that it inherits filled in. Its recorded
// size and row count decide nothing, since writers get them wrong.
type liveFile struct {
	manifest.File
	sequence int64
	// partition is equal for the files of one partition of one spec.
	partition   string
	partitioned bool
	// constants are the columns that the partition gives, by field id. A file from Hive does not store them.
	constants   map[int]any
	equalityIDs []int
	key         encryption.Key
}

// listings returns a snapshot's manifests, also where format v1 names them without a list.
func (t *Table) listings(ctx context.Context, snapshot *metadata.Snapshot) ([]manifest.Listing, error) {
	var listings []manifest.Listing
	if snapshot.ManifestList == "" {
		for _, path := range snapshot.Manifests {
			listing, err := t.unlisted(ctx, path)
			if err != nil {
				return nil, err
			}
			listing.AddedSnapshot = snapshot.ID
			listings = append(listings, listing)
		}
		return listings, nil
	}
	file, err := t.readParent(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := manifest.ReadList(file)
	for i := 0; i < len(manifests) && err == nil; i++ {
		var listing manifest.Listing
		listing, err = manifests[i].Listing()
		listings = append(listings, listing)
	}
	if err != nil {
		return nil, unreadable(snapshot.ManifestList, err)
	}
	return listings, nil
}

func (t *Table) unlisted(ctx context.Context, path string) (manifest.Listing, error) {
	file, err := store.ReadAll(ctx, t.store, path)
	if err != nil {
		return manifest.Listing{}, err
	}
	header, err := manifest.Header(file)
	if err != nil {
		return manifest.Listing{}, unreadable(path, err)
	}
	// The earliest writers had one spec, and gave it no id.
	specID, _ := strconv.Atoi(string(header["partition-spec-id"]))
	return manifest.Listing{Path: path, Length: int64(len(file)), SpecID: specID}, nil
}

// eachEntry takes nothing from a manifest's header but its Avro schema: writers leave the other keys out, or misstate them.
func (t *Table) eachEntry(ctx context.Context, listing manifest.Listing, visit func(manifest.Entry) error) error {
	file, err := t.readParent(ctx, listing.Path)
	if err != nil {
		return err
	}
	for entry, err := range manifest.Entries(file) {
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return unreadable(listing.Path, err)
		}
	}
	return nil
}

func (t *Table) liveFiles(ctx context.Context, listing manifest.Listing) (files []liveFile, err error) {
	of := t.meta.specs[listing.SpecID]
	decimals := t.meta.decimalFields(of)
	err = t.eachEntry(ctx, listing, func(entry manifest.Entry) error {
		if !entry.Live() {
			return nil
		}
		placement, err := entry.Placement()
		if err != nil {
			return err
		}
		file := liveFile{File: entry.File, sequence: listing.Sequence, equalityIDs: placement.EqualityIDs}
		if file.key, err = t.keyOf(entry.File); err != nil {
			return err
		}
		if placement.Sequence != nil {
			file.sequence = *placement.Sequence
		}
		file.place(of, decimals, placement.Partition)
		if file.Content == manifest.PositionDeletes && file.Referenced == "" {
			file.Referenced, err = onlyTarget(entry)
		}
		files = append(files, file)
		return err
	})
	return files, err
}

// onlyTarget returns the one data file that a delete file's bounds allow, as format v2 says it.
func onlyTarget(entry manifest.Entry) (string, error) {
	details, err := entry.Details()
	if details.Lower != details.Upper {
		return "", err
	}
	return details.Lower, err
}

// decimalFields returns the ids of a spec's fields whose values are decimals.
func (n *normal) decimalFields(of spec) (ids []int) {
	for _, f := range of.Fields {
		source, _ := n.anyPathTo(n.current, f.Source)
		for source.ID != f.Source && len(source.Type.fields) > 0 {
			source = source.Type.fields[0]
		}
		if source.Type.kind == kindDecimal {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func (f *liveFile) place(of spec, decimals []int, values []manifest.PartitionValue) {
	var key strings.Builder
	fmt.Fprint(&key, of.ID)
	for position, field := range of.Fields {
		value, recorded := partitionValue(values, field.ID, position)
		if recorded && field.Transform == "identity" {
			if f.constants == nil {
				f.constants = map[int]any{}
			}
			f.constants[field.Source] = value
		}
		// A value must keep its key when its column is promoted to a wider type.
		switch narrow := value.(type) {
		case int32:
			value = int64(narrow)
		case float32:
			value = float64(narrow)
		case []byte:
			if slices.Contains(decimals, field.ID) {
				value = appendDecimal(nil, narrow)
			}
		}
		fmt.Fprintf(&key, " %#v", value)
	}
	f.partition, f.partitioned = key.String(), of.partitioned()
}

// partitionValue goes by position where the manifest has no field with the id.
func partitionValue(values []manifest.PartitionValue, id, position int) (value any, recorded bool) {
	if i := slices.IndexFunc(values, func(v manifest.PartitionValue) bool { return v.ID == id }); i >= 0 {
		position = i
	}
	if position >= len(values) {
		return nil, false
	}
	return values[position].Value, true
}
