package gcs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

const contentType = "application/octet-stream"

func (s *service) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return remote.Open(ctx, s, path, offset, length)
}

func (s *service) Get(ctx context.Context, path string, offset, length int64) (remote.Response, error) {
	return s.download(ctx, path, s.object(path), offset, length)
}

func (s *service) download(ctx context.Context, path string, object *storage.ObjectHandle, offset, length int64) (remote.Response, error) {
	opened := new(bool)
	reader, err := object.NewRangeReader(context.WithValue(ctx, openedKey{}, opened), offset, length)
	if err != nil {
		return remote.Response{}, s.explainFile(ctx, path, err)
	}
	*opened = true
	attrs := reader.Attrs
	if attrs.Decompressed {
		_ = reader.Close()
		return remote.Response{}, errors.New("the server unpacked the file, though asked for its stored bytes")
	}
	return remote.Response{Body: reader, Start: attrs.StartOffset, Object: store.Object{
		Path: path, Size: attrs.Size, Modified: attrs.LastModified,
		Version: strconv.FormatInt(attrs.Generation, 10), Checksum: checksum(attrs.CRC32C, attrs.Size),
	}}, nil
}

func (s *service) Stat(ctx context.Context, path string) (store.Object, error) {
	return s.stat(ctx, path, s.object(path))
}

func (s *service) stat(ctx context.Context, path string, object *storage.ObjectHandle) (store.Object, error) {
	attrs, err := object.Attrs(ctx)
	if err != nil {
		return store.Object{}, remote.Failure("read", path, s.explainFile(ctx, path, err))
	}
	return describe(path, attrs), nil
}

func (s *service) Put(ctx context.Context, path string, data []byte, mode store.Mode) error {
	if err := s.checkMode(ctx, path, mode); err != nil {
		return remote.Failure("write", path, err)
	}
	_, err := s.write(ctx, s.target(path, mode), data, remote.CRC32C(data), mode.Lock)
	return remote.Failure("write", path, s.explainWrite(ctx, path, mode, err))
}

func (s *service) write(
	ctx context.Context, target *storage.ObjectHandle, data []byte, crc uint32, lock store.Lock,
) (*storage.ObjectAttrs, error) {
	attrs, err := s.encrypted(func() (*storage.ObjectAttrs, error) {
		w := target.NewWriter(ctx)
		w.ChunkSize = 0 // One request, and no 16 MiB buffer.
		w.ContentType, w.KMSKeyName, w.StorageClass = contentType, s.kmsKey, s.class
		w.Retention = retention(lock)
		w.CRC32C, w.SendCRC32C = crc, true
		_, writeErr := w.Write(data)
		// Close has the service's answer, where Write may have only a closed pipe.
		err := cmp.Or(w.Close(), writeErr)
		return w.Attrs(), err
	})
	return attrs, s.explain(ctx, err)
}

func (s *service) Delete(ctx context.Context, path string) error {
	return s.remove(ctx, path, s.object(path))
}

func (s *service) remove(ctx context.Context, path string, object *storage.ObjectHandle) error {
	err := s.explainFile(ctx, path, object.Delete(ctx))
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return remote.Failure("delete", path, err)
}

func (s *service) CopyFrom(ctx context.Context, from, to string, mode store.Mode) (store.Object, error) {
	if err := s.checkMode(ctx, to, mode); err != nil {
		return store.Object{}, remote.CopyFailure(ctx, from, to, err)
	}
	copier := s.target(to, mode).CopierFrom(s.object(from))
	// Giving any attribute keeps the source's own, such as holds, from being copied.
	copier.ContentType, copier.StorageClass, copier.DestinationKMSKeyName = contentType, s.class, s.kmsKey
	copier.Retention = retention(mode.Lock)
	attrs, err := s.encrypted(func() (*storage.ObjectAttrs, error) { return copier.Run(ctx) })
	if err != nil {
		return store.Object{}, remote.CopyFailure(ctx, from, to, s.explainWrite(ctx, to, mode, s.explainFile(ctx, from, err)))
	}
	return describe(to, attrs), nil
}

// openedKey marks a download's context. Its *bool turns true once the download has begun.
type openedKey struct{}

// downloads corrects two habits of the client library.
type downloads struct{ http.RoundTripper }

func (t downloads) RoundTrip(r *http.Request) (*http.Response, error) {
	opened, isDownload := r.Context().Value(openedKey{}).(*bool)
	if !isDownload {
		return t.RoundTripper.RoundTrip(r)
	}
	// It reopens a broken download with no pause and no limit, whatever its retry policy.
	if *opened {
		return nil, io.ErrUnexpectedEOF
	}
	// Over the JSON API it cannot ask for the stored bytes of a gzip-encoded object.
	r = r.Clone(r.Context())
	r.Header.Set("Accept-Encoding", "gzip")
	return t.RoundTripper.RoundTrip(r)
}

func (s *service) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	var query storage.Query
	if after != "" {
		query.StartOffset = remote.Prefix(folder) + after
	}
	listing := remote.NewListing(folder, after, visit)
	return s.each(ctx, folder, query, func(attrs *storage.ObjectAttrs) error {
		if isPart(attrs.Name) {
			return nil
		}
		return listing.Add(attrs.Name, describe("", attrs))
	})
}

func (s *service) Folders(ctx context.Context, folder string) ([]string, error) {
	var prefixes []string
	err := s.each(ctx, folder, storage.Query{Delimiter: "/"}, func(attrs *storage.ObjectAttrs) error {
		if attrs.Prefix != "" && !isPart(attrs.Prefix) {
			prefixes = append(prefixes, attrs.Prefix)
		}
		return nil
	})
	return remote.FolderNames(folder, prefixes), err
}

func (s *service) each(ctx context.Context, folder string, query storage.Query, visit func(*storage.ObjectAttrs) error) error {
	query.Prefix, query.Projection = remote.Prefix(folder), storage.ProjectionNoACL
	if err := query.SetAttrSelection([]string{"Name", "Size", "Updated", "Generation", "CRC32C"}); err != nil {
		return err
	}
	objects := s.bucket(folder).Objects(ctx, &query)
	for {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		}
		if err != nil {
			return remote.Failure("list", folder, s.explain(ctx, err))
		}
		if err := visit(attrs); err != nil {
			return err
		}
	}
}
