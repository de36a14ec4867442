package gcs

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const (
	partsFolderPrefix = ".icemirror-tmp-"
	maxComposed       = 32
	deletesAtOnce     = 16
)

// upload writes parts as objects in a hidden folder, and composes them. Resumable
// uploads take parts only in order, and multipart uploads take no precondition.
type upload struct {
	*service
	path, folder string
	mode         store.Mode
	parts        remote.Parts[*storage.ObjectHandle]
	crcs         remote.Parts[remote.PartCRC]
}

func isPart(key string) bool { return strings.HasPrefix(uri.Base(uri.Dir(key)), partsFolderPrefix) }

func (s *service) Begin(ctx context.Context, path string, _ int64, mode store.Mode) (store.Upload, error) {
	if err := s.checkMode(ctx, path, mode); err != nil {
		return nil, remote.Failure("write", path, err)
	}
	return &upload{service: s, path: path, folder: uri.Join(uri.Dir(path), partsFolderPrefix+rand.Text()), mode: mode}, nil
}

// temporary has a new name at each attempt, since writing over the last one would take the right to delete.
func (u *upload) temporary() *storage.ObjectHandle {
	return u.object(uri.Join(u.folder, rand.Text()[:12]))
}

func (u *upload) Part(ctx context.Context, index int, data []byte) error {
	part, crc := u.temporary(), remote.CRC32C(data)
	attrs, err := u.write(ctx, part, data, crc, store.Lock{})
	if err == nil {
		u.parts.Set(index, part.Generation(attrs.Generation))
		u.crcs.Set(index, remote.PartCRC{Sum: crc, Length: len(data)})
	}
	return remote.Failure("write", u.path, err)
}

// Checksum serves store.ChecksumOf.
func (u *upload) Checksum() store.Checksum { return remote.JoinCRCs(&u.crcs) }

func (u *upload) Commit(ctx context.Context) error {
	if err := u.join(ctx); err != nil {
		return remote.Failure("write", u.path, err)
	}
	_ = u.Abort(ctx) // The file is whole. AbortUploads takes any parts that stay.
	return nil
}

func (u *upload) join(ctx context.Context) error {
	parts, err := u.parts.InOrder()
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return errors.New("no part was written")
	}
	// A trial shows that a compose gets the key, before the file's name can be taken by an object that lacks it.
	if u.kmsKey != "" {
		if _, err := u.compose(ctx, u.temporary(), parts[len(parts)-1:], store.Lock{}); err != nil {
			return err
		}
	}
	for len(parts) > maxComposed {
		var joined []*storage.ObjectHandle
		for group := range slices.Chunk(parts, maxComposed) {
			target := u.temporary()
			attrs, err := u.compose(ctx, target, group, store.Lock{})
			if err != nil {
				return err
			}
			joined = append(joined, target.Generation(attrs.Generation))
		}
		parts = joined
	}
	_, err = u.compose(ctx, u.target(u.path, u.mode), parts, u.mode.Lock)
	return u.explainWrite(ctx, u.path, u.mode, err)
}

func (u *upload) compose(
	ctx context.Context, target *storage.ObjectHandle, parts []*storage.ObjectHandle, lock store.Lock,
) (*storage.ObjectAttrs, error) {
	composer := target.ComposerFrom(parts...)
	composer.ContentType, composer.StorageClass, composer.Retention = contentType, u.class, retention(lock)
	attrs, err := u.encrypted(func() (*storage.ObjectAttrs, error) {
		return composer.Run(context.WithValue(ctx, composeKey{}, u.kmsKey))
	})
	if errors.Is(err, storage.ErrObjectNotExist) {
		return nil, remote.Because(store.ErrUploadLost, "a part was removed before it ended")
	}
	return attrs, u.explain(ctx, err)
}

// Abort lists the parts, since one whose reply was lost is not in our record.
func (u *upload) Abort(ctx context.Context) error {
	_, err := u.removeParts(ctx, u.folder, func(time.Time) bool { return true })
	return err
}

func (s *service) AbortUploads(ctx context.Context, folder string, before time.Time) (int, error) {
	return s.removeParts(ctx, folder, before.After)
}

// removeParts removes and counts the uploads below folder that have a stale part.
// It deletes by generation, or a bucket that keeps versions would keep a copy of the file's rows.
func (s *service) removeParts(ctx context.Context, folder string, stale func(written time.Time) bool) (int, error) {
	var parts []*storage.ObjectHandle
	abandoned := map[string]bool{}
	err := s.each(ctx, folder, storage.Query{Versions: true}, func(attrs *storage.ObjectAttrs) error {
		if isPart(attrs.Name) {
			parts = append(parts, s.bucket(folder).Object(attrs.Name).Generation(attrs.Generation))
			if stale(attrs.Updated) {
				abandoned[uri.Dir(attrs.Name)] = true
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(deletesAtOnce)
	for _, part := range parts {
		if key := part.ObjectName(); abandoned[uri.Dir(key)] {
			group.Go(func() error {
				return s.remove(ctx, uri.Join(folder, strings.TrimPrefix(key, remote.Prefix(folder))), part)
			})
		}
	}
	return len(abandoned), group.Wait()
}
