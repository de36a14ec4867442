package s3

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

// The operations and headers that S3 Tables takes are listed in
// https://docs.aws.amazon.com/AmazonS3/latest/API/developing-s3-tables-APIs.html.
var errTableBucket = remote.Because(store.ErrUnsupported, "S3 Tables only reads and writes files, and removes them by its own maintenance")

// inTableBucket goes by the suffix that Amazon keeps for the buckets of S3 Tables.
func (l location) inTableBucket() bool { return strings.HasSuffix(l.bucket, "--table-s3") }

// sawFile remembers a file that a table's bucket holds.
func (s *service) sawFile(at location) {
	if at.inTableBucket() {
		s.tableFiles.Store(at.bucket, at.key)
	}
}

// deniedAsMissing reports whether a refused read only means that a table's file is absent. S3 hides that from
// those who may not list, which here is everyone. Rights cover a whole table, so reading another of its files settles it.
func (s *service) deniedAsMissing(ctx context.Context, at location, err error) bool {
	seen, _ := s.tableFiles.Load(at.bucket)
	other, known := seen.(string)
	if !known || !errors.Is(err, store.ErrDenied) {
		return false
	}
	read := func(key string) error {
		file := location{bucket: at.bucket, key: key, anyRegion: at.anyRegion}
		out, err := s.fetch(ctx, file, "", http.Header{"Range": {"bytes=0-0"}})
		if err == nil {
			_ = out.Body.Close()
		}
		return err
	}
	// The file is asked for once more, or a right that has only just come back would make it look missing.
	return read(other) == nil && errors.Is(read(at.key), store.ErrDenied)
}
