package replica

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// LastWritten returns the newest metadata file of a promoted table, or nil. Receipts do not know its commits, so
// this is how they are found once the catalog has lost them. The file may be of a commit that failed.
func (d Destination) LastWritten(ctx context.Context, r *Replica) (*Found, error) {
	paths, err := d.writtenFiles(ctx, r)
	for _, path := range paths {
		if r.IsPrimary() && fileNumber(path) <= fileNumber(r.Pointer.Location) {
			break
		}
		if found, err := d.readWritten(ctx, r, path); found != nil || err != nil {
			return found, err
		}
	}
	return nil, err
}

// LostCommits returns LostCommit, and the last of each other series of commits that the table's history skips.
// Either the catalog was put back from a backup and then written to, or such a commit failed.
func (d Destination) LostCommits(ctx context.Context, r *Replica) (lost []Found, _ error) {
	last, err := d.LostCommit(ctx, r)
	if err != nil {
		return nil, err
	}
	seen := histories{files: map[string]bool{}, snapshots: map[int64]bool{}, oldest: math.MaxInt64}
	if r.IsPrimary() {
		seen.add(Found{Pointer: *r.Pointer, Document: r.Document})
	}
	if last != nil {
		seen.add(*last)
		lost = append(lost, *last)
	}
	paths, err := d.writtenFiles(ctx, r)
	for _, path := range paths {
		// Before the logs begin, a file that they do not name may well be an ancestor.
		if seen.files[uri.Base(path)] || fileNumber(path) <= seen.oldest {
			continue
		}
		side, err := d.readWritten(ctx, r, path)
		if err != nil {
			return nil, err
		}
		if side == nil || side.Current() == nil || seen.snapshots[side.Current().ID] {
			continue
		}
		if written, err := d.HasCommits(ctx, side.Document); err != nil {
			return nil, err
		} else if written {
			seen.add(*side)
			lost = append(lost, *side)
		}
	}
	return lost, err
}

// histories are the metadata files and snapshots in some versions' histories, and the number of the oldest file.
type histories struct {
	files     map[string]bool
	snapshots map[int64]bool
	oldest    int64
}

func (h *histories) add(version Found) {
	maps.Copy(h.snapshots, version.SnapshotIDs())
	h.files[uri.Base(version.Pointer.Location)] = true
	for _, entry := range version.MetadataLog {
		h.files[uri.Base(entry.File)] = true
	}
	if len(version.MetadataLog) > 0 {
		h.oldest = min(h.oldest, fileNumber(version.MetadataLog[0].File))
	}
}

// HistorySkips reports whether the catalog's table shows that it was not made from a version which it once had.
func (r *Replica) HistorySkips(snapshot *int64, file string) bool {
	keepsHistory := r.Document.Properties[metadata.History] != metadata.HistoryCurrent
	if r.Pointer.Location == file || !keepsHistory || r.Document.ComesFrom(snapshot, file) {
		return false
	}
	// A history that begins later may only have been expired.
	oldest := r.Pointer.Location
	if log := r.Document.MetadataLog; len(log) > 0 {
		oldest = log[0].File
	}
	return fileNumber(oldest) <= fileNumber(file)
}

// writtenFiles lists a promoted table's metadata files that no receipt does, newest first.
func (d Destination) writtenFiles(ctx context.Context, r *Replica) (paths []string, _ error) {
	summary := r.Summary()
	if summary.Promoted == nil || !OwnsFolder(r.Ledger) {
		return nil, nil
	}
	var files []store.Object
	for _, folder := range d.metadataFolders(ctx, r) {
		err := d.Store.List(ctx, folder, "", func(object store.Object) error {
			if !isMetadataFile(object.Path) {
				return nil
			}
			_, ours, err := r.File(summary.Relative(object.Path))
			if !ours {
				files = append(files, object)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(files, newestFirst)
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths, nil
}

func newestFirst(a, b store.Object) int {
	return cmp.Or(cmp.Compare(fileNumber(b.Path), fileNumber(a.Path)), b.Modified.Compare(a.Modified))
}

func (d Destination) metadataFolders(ctx context.Context, r *Replica) []string {
	const property = "write.metadata.path"
	summary := r.Summary()
	if !r.InCatalog() {
		// Its writers may have moved the metadata, and nothing says where to.
		return []string{summary.Origin.Folder}
	}
	folder := uri.Join(summary.Origin.Folder, "metadata")
	if base, err := ReadFile(ctx, d.Store, summary.Promoted.Metadata); err == nil {
		folder = cmp.Or(base.Properties[property], folder)
	}
	if now := r.Document.Properties[property]; uri.Within(now, summary.Origin.Folder) && !uri.Within(now, folder) {
		return []string{folder, now}
	}
	return []string{folder}
}

// readWritten gives nil for a file that is not of this promotion.
func (d Destination) readWritten(ctx context.Context, r *Replica, path string) (*Found, error) {
	document, err := ReadFile(ctx, d.Store, path)
	if IsLost(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if IsNew(r.Summary()) {
		document = r.Recognise(document)
	}
	// Each promotion is of another point, whose name its commits inherit.
	if document.Properties[metadata.Point] != r.Summary().Promoted.Metadata || document.Properties[metadata.Role] != metadata.RolePrimary {
		return nil, nil
	}
	return &Found{Name: r.Name, Pointer: catalog.Pointer{Location: path}, Document: document}, nil
}

// LostCommit is LastWritten, if that has commits which the catalog's table lacks, as after the catalog was put back from a backup.
func (d Destination) LostCommit(ctx context.Context, r *Replica) (*Found, error) {
	last, err := d.LastWritten(ctx, r)
	if last == nil || r.InCatalog() && last.addsNothingTo(r.Document) {
		return nil, err
	}
	if written, err := d.HasCommits(ctx, last.Document); !written {
		return nil, err
	}
	return last, nil
}

// DescribeLost words a LostCommit, with the way on.
func (r *Replica) DescribeLost(lost *Found) string {
	return fmt.Sprintf("it was written to as a primary, and the catalog lacks those commits; to bring them back, run "+
		"`icemirror restore %s --register --metadata %s`", Argument(r.Name.String()), Argument(lost.Pointer.Location))
}

// addsNothingTo reports whether a version is the other one, promoted or not.
func (d Document) addsNothingTo(other Document) bool {
	promoted, err := other.AsPrimary()
	return metadata.Equivalent(other.JSON, d.JSON) == nil || err == nil && metadata.Equivalent(promoted, d.JSON) == nil
}
