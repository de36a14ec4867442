package azure

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const (
	// markerKey is the metadata of an empty version that stands for a delete.
	markerKey  = "icemirror_deleted"
	markerLock = time.Minute
)

func (s *service) Delete(ctx context.Context, path string) error {
	current, err := s.version(path, "")
	if err == nil {
		err = current.remove(ctx)
	}
	if errors.Is(err, store.ErrLocked) && !errors.Is(s.checkLockable(ctx, path), store.ErrNoLocks) {
		err = s.deleteLocked(ctx, path, current.client)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return remote.Failure("delete", path, err)
}

func (v version) remove(ctx context.Context) error {
	_, err := v.client.Delete(ctx, &blob.DeleteOptions{AccessConditions: v.only})
	return v.explain(ctx, err)
}

// deleteLocked writes an empty version over a locked one, which Azure allows, and deletes that.
// The empty one is given a lock that can be taken off, or it would get the container's default.
func (s *service) deleteLocked(ctx context.Context, path string, client *blockblob.Client) error {
	// Azure refuses a date that is past by its own clock, which the answer to this request shows.
	properties, err := version{client: client}.properties(ctx)
	if err != nil {
		return err
	}
	mode, until := policyOf(store.Lock{Mode: store.Governance, Until: value(properties.Date).Add(markerLock)})
	written, err := client.Upload(ctx, remote.Lend(nil), &blockblob.UploadOptions{
		Metadata: map[string]*string{markerKey: new("true")}, CPKScopeInfo: s.scope, AccessConditions: matching(properties.ETag),
		ImmutabilityPolicyMode: mode, ImmutabilityPolicyExpiryTime: until,
	})
	if err = explain(ctx, err); errors.Is(err, store.ErrExists) {
		return remote.Because(store.ErrTransient, "the file changed while it was deleted")
	} else if err != nil {
		return err
	}
	if value(written.VersionID) == "" {
		return errors.New("the store gave no id for the version that stands for the delete")
	}
	marker, err := s.version(path, *written.VersionID)
	if err != nil {
		return err
	}
	if _, err := marker.client.DeleteImmutabilityPolicy(ctx, nil); err != nil {
		return explain(ctx, err)
	}
	return version{client, matching(written.ETag)}.remove(ctx)
}

func (s *service) DeleteVersion(ctx context.Context, path, id string) error {
	err := s.deleteVersion(ctx, path, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return remote.Failure("delete a version of", path, err)
}

func (s *service) deleteVersion(ctx context.Context, path, id string) error {
	if id == "" {
		return remote.ErrNoID
	}
	v, err := s.version(path, id)
	if err != nil {
		return err
	}
	err = v.remove(ctx)
	switch {
	case errors.Is(err, errCurrentVersion):
		return s.deleteCurrentVersion(ctx, path, v)
	case v.only != nil && (err == nil || errors.Is(err, store.ErrNotFound)):
		return s.deleteByETag(ctx, path, strings.TrimPrefix(id, etagID))
	}
	return err
}

// deleteCurrentVersion first deletes the blob, which makes the version a previous one.
func (s *service) deleteCurrentVersion(ctx context.Context, path string, v version) error {
	properties, err := v.properties(ctx)
	if err != nil {
		return err
	}
	client, err := s.blob(path)
	if err != nil {
		return err
	}
	if err := (version{client, matching(properties.ETag)}).remove(ctx); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return v.remove(ctx)
}

// deleteByETag is for a blob from before versioning was turned on, which gets an id only once it is deleted or replaced.
func (s *service) deleteByETag(ctx context.Context, path, etag string) error {
	history, err := s.VersionsOf(ctx, path)
	if err != nil {
		return err
	}
	for _, listed := range history.Versions {
		if listed.Current || !listed.Readable() {
			continue
		}
		v, err := s.version(path, listed.ID)
		if err != nil {
			return err
		}
		object, err := v.Stat(ctx, path)
		if err == nil && object.Version == etag {
			err = v.remove(ctx)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
