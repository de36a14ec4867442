package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
)

// logSkew is how far Java lets the times in a metadata log run backwards.
const logSkew = time.Minute

// pathProperties repeats the rewriter's list, so that a gap in that one shows.
var pathProperties = []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}

// version is the metadata that a check goes by.
type version struct {
	// read is what engines read. Written is what icemirror wrote for it, which is the
	// same unless the catalog keeps a file of its own. Written and source may be nil.
	read, written, source *document
}

func (r *run) readVersion(ctx context.Context) *version {
	read := r.readDocument(ctx, r.Pointer.Location, r.Pointer.Metadata)
	if read == nil {
		r.skip(belowDamage, "it cannot be believed", r.Pointer.Location)
		return nil
	}
	r.result.Table, r.result.MetadataSHA256 = read.Table, read.digest()
	r.folder = cmp.Or(r.folder, read.Location)
	v := &version{read: read}
	r.identify(ctx, v)
	r.checkDocument(read)
	if r.result.Point != nil && v.written != nil {
		r.crossCheck(v.written)
		r.checkLog(v.written)
	}
	switch {
	case r.Source == nil:
		r.skip(againstSource, "the source was not read", "")
	case r.foreign:
		r.skip(againstSource, "icemirror did not make this version from one of the source's", "")
	default:
		v.source = r.openSource(ctx, read)
	}
	if v.source != nil && v.written != nil {
		r.result.SourceMetadata = v.source.path
		r.compareDocuments(v.source, v.written)
	}
	return v
}

// identify finds the recovery point that a file stands for, and what icemirror wrote for it.
func (r *run) identify(ctx context.Context, v *version) {
	named := v.read.Properties[metadata.Point]
	if r.Ledger == nil {
		r.foreign = v.read.Properties[metadata.Role] == metadata.RolePrimary
		if named == v.read.path {
			v.written = v.read
		}
		return
	}
	point, found, err := r.Ledger.Point(named)
	if err != nil {
		r.abort(err)
	}
	switch {
	case !found && named == v.read.path:
		r.find(BadReceipt, r.Ledger.ReceiptPath(r.summary.Head+1),
			"no receipt announces %s, so the last receipts are missing or edited", named)
	case found && r.Pointer.At(named):
		v.written = v.read
	case found && (r.Pointer.At(point.Pointer) || point.Pointer == ""):
		if v.written = r.readDocument(ctx, named, nil); v.written == nil {
			break
		}
		// Without a confirmed pointer, a file that differs is someone's later commit, which inherits our properties.
		if err := metadata.Equivalent(v.written.plain, v.read.plain); err != nil && point.Pointer == "" {
			found, v.written = false, nil
		} else if err != nil {
			r.find(Differs, v.read.path, "the catalog's file is not the version in %s: %v", named, err)
		}
	default:
		found = false
	}
	r.foreign = !found
	if found {
		r.result.Point = &point
	}
}

// checkDocument checks what needs no other file.
func (r *run) checkDocument(d *document) {
	r.inside(d.path, "its location", d.Location)
	for _, name := range pathProperties {
		if folder := d.Properties[name]; folder != "" {
			r.inside(d.path, "the property "+name, folder)
		}
	}
	if id := d.CurrentSnapshotID; id != nil && *id > 0 && d.Current() == nil {
		r.find(Differs, d.path, "it lacks its own current snapshot, %d", *id)
	}
}

// checkLog checks the one part of a metadata file that has no counterpart at the source.
func (r *run) checkLog(d *document) {
	next := d.LastUpdatedMS
	for _, entry := range slices.Backward(d.MetadataLog) {
		if entry.TimestampMS > next+logSkew.Milliseconds() {
			r.find(Unreadable, d.path, "its metadata log dates %s after what follows it, so Java would not open the table", entry.File)
		}
		next = entry.TimestampMS
	}
}

// crossCheck holds a recovery point's receipt against its metadata file, since no later receipt vouches for the last one.
func (r *run) crossCheck(d *document) {
	point, current := r.result.Point, d.Current()
	if d.Properties[metadata.Role] != metadata.RoleReplica {
		return
	}
	file := d.path
	if published := r.summary.Published; published != nil && published.Metadata == point.Metadata {
		file = r.Ledger.ReceiptPath(r.summary.PublishedAt)
	}
	switch want := point.Source.Snapshots - point.History.Omitted; {
	case point.MetadataSHA256 != "" && point.MetadataSHA256 != d.digest():
		r.find(BadReceipt, file, "the recovery point's digest is not that of %s", d.path)
	case point.Source.Metadata != d.Properties[metadata.SourceMetadata]:
		r.find(BadReceipt, file, "the recovery point names another source version than %s does", d.path)
	case len(d.Snapshots) != want:
		r.find(Differs, d.path, "it has %d snapshots, but by its receipt it should have %d", len(d.Snapshots), want)
	case (current == nil) != (point.SnapshotID == nil), current != nil && current.ID != *point.SnapshotID:
		r.find(Differs, d.path, "its current snapshot is not the one on its receipt")
	}
}

// openSource readies the source for comparing, and returns its version if it still has it.
func (r *run) openSource(ctx context.Context, replica *document) *document {
	const what = "the metadata file against the source's"
	path, digest, homes := replica.Properties[metadata.SourceMetadata], "", r.summary.Homes
	if point := r.result.Point; point != nil {
		digest, homes = point.Source.MetadataSHA256, append(slices.Clone(homes), point.Source.Home)
	} else {
		homes = []string{r.Source.Home(path, "")}
	}
	r.source.Store(r.Source.Table(homes...))
	d := newDocument(path, r.Source.Current)
	var malformed error
	if !r.Source.Current.isSet() || d.digest() != digest {
		data, err := r.fetch(ctx, r.Source.Store, r.Source.Resolve(path))
		// A catalog that gave the current version may guard its files.
		if path == "" || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) && r.Source.Current.isSet() {
			r.skip(what, "the source no longer gives that version", path)
			return nil
		}
		if !r.fromSource(path, func(*scope.Table) error { return err }) {
			return nil
		}
		d, malformed = parseDocument(path, data, r.Source.Current)
	}
	if malformed != nil || digest != "" && d.digest() != digest {
		r.skip(what, "the source's file has changed since it was replicated", path)
		return nil
	}
	if r.Ledger == nil {
		r.source.Store(r.Source.Table(r.Source.Home(path, d.Location)))
	}
	return d
}

// sideFiles checks statistics, and the earlier metadata files that have not been pruned.
func (r *run) sideFiles(ctx context.Context, v *version) {
	for _, file := range slices.Concat(v.read.Statistics, v.read.PartitionStats) {
		what := fmt.Sprintf("the statistics of snapshot %d", file.SnapshotID)
		if r.wants(v.read, file.SnapshotID) && r.inside(v.read.path, what, file.Path) {
			r.copied(ctx, leaf{parent: v.read.path, path: file.Path, size: file.Size})
		}
	}
	if v.written == nil || r.CurrentOnly || r.SkipLog {
		return
	}
	for _, entry := range v.written.MetadataLog {
		if record, kept := r.receipt(entry.File); r.inside(v.written.path, "its metadata log", entry.File) && kept {
			r.prunable[entry.File] = true
			r.copied(ctx, leaf{parent: v.written.path, path: entry.File, size: record.Size})
		}
	}
}

func (r *run) wants(d *document, snapshot int64) bool {
	return !r.CurrentOnly || d.CurrentSnapshotID != nil && *d.CurrentSnapshotID == snapshot
}
