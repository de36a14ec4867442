package azure

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// Azure's id of a version is the time of its writing. What has none gets an id that starts with one of these.
const (
	// etagID is for a blob that was written while the account kept no versions.
	etagID = "etag-"
	// trashedID is for such a blob, or a snapshot, that is soft-deleted.
	trashedID = "deleted-"
)

// version is a way to one version of a blob, and a remote.Source.
type version struct {
	client *blockblob.Client
	// only is set for an etagID, so that no newer content is taken for it.
	only *blob.AccessConditions
}

func (s *service) version(path, id string) (version, error) {
	client, err := s.blob(path)
	switch {
	case err != nil, id == "":
		return version{client: client}, err
	case strings.HasPrefix(id, etagID):
		return version{client, matching(new(azcore.ETag(`"` + strings.TrimPrefix(id, etagID) + `"`)))}, nil
	case strings.HasPrefix(id, trashedID):
		return version{}, store.ErrNotFound
	}
	if _, err := time.Parse(time.RFC3339, id); err != nil {
		return version{}, errors.New("the id of the version is not one of Azure's")
	}
	client, err = client.WithVersionID(id)
	return version{client: client}, err
}

func matching(etag *azcore.ETag) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: etag}}
}

func (v version) explain(ctx context.Context, err error) error {
	if err = explain(ctx, err); v.only != nil && errors.Is(err, store.ErrExists) {
		return remote.Because(store.ErrNotFound, "it has been replaced")
	}
	return err
}

func (v version) properties(ctx context.Context) (blob.GetPropertiesResponse, error) {
	out, err := v.client.GetProperties(ctx, &blob.GetPropertiesOptions{AccessConditions: v.only})
	return out, v.explain(ctx, err)
}

func (s *service) OpenVersion(ctx context.Context, path, id string, offset, length int64) (io.ReadCloser, store.Object, error) {
	v, err := s.version(path, id)
	if err != nil {
		return nil, store.Object{}, remote.Failure("read", path, err)
	}
	return remote.Open(ctx, v, path, offset, length)
}

func (s *service) ListVersions(ctx context.Context, folder, after string, visit func(store.History) error) error {
	return remote.ListVersions(ctx, s, folder, after, visit)
}

func (s *service) VersionsOf(ctx context.Context, path string) (store.History, error) {
	return remote.VersionsOf(ctx, s, path)
}

func (s *service) ScanVersions(ctx context.Context, scan remote.VersionScan) error {
	client, err := s.container(scan.Path)
	if err != nil {
		return remote.Failure("list the versions of", scan.Path, err)
	}
	begun := false
	w := walker[store.Version]{
		client: client, folder: scan.Path, convert: listedVersion,
		// Soft delete without versioning keeps replaced content as a deleted snapshot.
		include: container.ListBlobsInclude{Metadata: true, Deleted: true, Versions: true, Snapshots: true},
		add: func(key string, version store.Version) error {
			begun = true
			if version.ID == "" {
				return nil
			}
			return scan.Add(key, version)
		},
	}
	after := strings.TrimPrefix(scan.After, scan.Prefix)
	if err := w.list(ctx, scan.Prefix, after); begun || !errors.Is(err, errBadRequest) {
		return err
	}
	// An account that can have neither versions nor snapshots may refuse to be asked for them.
	w.include.Versions, w.include.Snapshots = false, false
	return w.list(ctx, scan.Prefix, after)
}

// listedVersion gives the zero Version for a snapshot that is not deleted. Azure deletes no blob that has one.
func listedVersion(item *container.BlobItem) store.Version {
	object, deleted := listedObject(item), value(item.Deleted)
	listed := store.Version{ID: value(item.VersionID), Size: object.Size, Created: object.Modified}
	switch written, err := time.Parse(time.RFC3339, listed.ID); {
	case value(item.Snapshot) != "" && !deleted:
		return store.Version{}
	case err == nil && value(item.Snapshot) == "":
		listed.Created, listed.Current = written, value(item.IsCurrentVersion) && !deleted
	case deleted:
		listed.ID = trashedID + object.Version + value(item.Snapshot)
	default:
		listed.ID, listed.Current = etagID+object.Version, true
	}
	listed.Marker = isMarked(item.Metadata, markerKey) && listed.Size == 0 && !listed.Current
	if deleted {
		listed.Trashed = dropTime(value(item.Properties))
	}
	return listed
}

// dropTime is when soft delete lets go. Azure tells only how many whole days are left.
func dropTime(p container.BlobProperties) time.Time {
	const day = 24 * time.Hour
	deleted := value(p.DeletedTime)
	if deleted.IsZero() {
		deleted = time.Now()
	}
	passed := max(time.Since(deleted), 0).Truncate(day)
	return deleted.Add(passed + time.Duration(value(p.RemainingRetentionDays)+1)*day)
}

// Arrange starts from Azure's order, which is oldest first.
func (s *service) Arrange(versions []store.Version) []store.Version {
	slices.Reverse(versions)
	slices.SortStableFunc(versions, func(a, b store.Version) int {
		switch {
		case a.Current:
			return -1
		case b.Current:
			return 1
		}
		return b.Created.Compare(a.Created)
	})
	return remote.EndEachAtTheNext(versions)
}
