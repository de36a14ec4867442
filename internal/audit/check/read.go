package check

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

const (
	againstSource = "files against the source's"
	belowDamage   = "the files that a damaged file names"
)

// fetch reads a whole file. Its caller has made room for it.
func (r *run) fetch(ctx context.Context, from store.Store, path string) ([]byte, error) {
	return transfer.Run(ctx, r.Lane, 0, func() ([]byte, error) { return store.ReadAll(ctx, from, path) })
}

// present reports whether a request for a file of the replica succeeded, and records it if not.
func (r *run) present(path string, err error) bool {
	switch {
	case errors.Is(err, store.ErrNotFound):
		r.find(Lost, path, "it is not there")
	case errors.Is(err, store.ErrArchived):
		r.find(Archived, path, "it is in an archive tier, where no engine can read it; "+
			"restore it at the store, and exempt the warehouse from the rule that archived it")
	case errors.Is(err, limit.ErrExceeded) && r.wasWithinLimit(path):
		r.find(WrongSize, path, "it is larger than its receipt records")
	case err != nil:
		r.fail(err)
	}
	return err == nil
}

// wasWithinLimit reports whether a file's receipt gives it a size that can be read whole.
func (r *run) wasWithinLimit(path string) bool {
	record, recorded := r.receipt(path)
	return recorded && limit.File.Check(record.Size) == nil
}

// unreadable records why a file could not be decoded. One that is past a limit may be sound, so that is no finding.
func (r *run) unreadable(path string, err error) {
	if errors.Is(err, limit.ErrExceeded) {
		r.fail(fmt.Errorf("%s: %w", path, err))
	} else {
		r.find(Unreadable, path, "%v", err)
	}
}

// readParent returns in plain a file that names others, unless it is damaged: then what it names cannot be believed.
func (r *run) readParent(ctx context.Context, path string) (plain []byte, size int64, ok bool) {
	record, recorded := r.expected(path)
	data, err := r.fetch(ctx, r.Store, path)
	if r.present(path, err) && r.intact(path, data, record, recorded) {
		if plain, err = r.keys.Open(ctx, path, data); r.decrypted(path, err) {
			return plain, int64(len(data)), true
		}
	}
	r.skip(belowDamage, "it cannot be believed", path)
	return nil, 0, false
}

// intact counts a file that has been read, and compares it with its receipt if it has one.
func (r *run) intact(path string, data []byte, record ledger.Record, recorded bool) bool {
	size := int64(len(data))
	r.countFile(size)
	if !recorded {
		return true
	}
	sum, err := NewDigest(record.File)
	if err != nil {
		r.keepError(err)
		return true
	}
	sum.Write(data)
	return r.matches(path, record, size, sum.Hex())
}

func (r *run) countFile(size int64) {
	r.count(func(t *Totals) { t.Files, t.Bytes = t.Files+1, t.Bytes+size })
	r.Progress.Finished(1)
}

func (r *run) sizeMatches(path string, record ledger.Record, size int64) bool {
	if size != record.Size {
		r.find(WrongSize, path, "it has %d bytes, but receipt %d records %d", size, record.Receipt, record.Size)
	}
	return size == record.Size
}

func (r *run) matches(path string, record ledger.Record, size int64, sum string) bool {
	r.count(func(t *Totals) { t.HashedFiles, t.HashedBytes = t.HashedFiles+1, t.HashedBytes+size })
	algorithm, want := recordedDigest(record.File)
	if !r.sizeMatches(path, record, size) {
		return false
	}
	if sum != want {
		r.find(WrongBytes, path, "its %s is %s, but receipt %d records %s", algorithm, sum, record.Receipt, want)
	}
	return sum == want
}

// Digest computes the kind of digest that a file's receipt holds.
type Digest struct {
	hash.Hash
	want string
}

// NewDigest returns SHA-256, or the store's own checksum for a file that the store copied.
func NewDigest(file state.File) (Digest, error) {
	algorithm, want := recordedDigest(file)
	sum := store.Checksum{Algorithm: algorithm}.NewHash()
	if sum == nil {
		return Digest{}, fmt.Errorf("the receipt of %s holds a digest of the unknown kind %q; upgrade icemirror", file.Path, algorithm)
	}
	return Digest{sum, want}, nil
}

// Hex is the digest of what has been written.
func (d Digest) Hex() string { return hex.EncodeToString(d.Sum(nil)) }

// Matches reports whether what has been written is what the receipt records.
func (d Digest) Matches() bool { return d.Hex() == d.want }

func recordedDigest(file state.File) (algorithm, sum string) {
	if file.SHA256 != "" {
		return "sha256", file.SHA256
	}
	algorithm, sum, _ = strings.Cut(file.Checksum, ":")
	return algorithm, sum
}

// fromSource runs a request to the source, and reports whether it succeeded.
// A file that the source has deleted is a gap. Any other failure ends the comparison.
func (r *run) fromSource(recorded string, request func(*scope.Table) error) bool {
	source := r.source.Load()
	if source == nil || recorded == "" {
		return false
	}
	err := request(source)
	if errors.Is(err, store.ErrNotFound) {
		r.skip(againstSource, "the source no longer has them", recorded)
	} else if err != nil {
		r.source.Store(nil)
		r.skip(againstSource, "the source stopped answering", "")
		r.keepError(fmt.Errorf("at the source: %w", err))
	}
	return err == nil
}

// readSource returns in plain the original of the replica's file at path.
func (r *run) readSource(ctx context.Context, recorded, path string) (data []byte, ok bool) {
	var malformed bool
	ok = r.fromSource(recorded, func(source *scope.Table) (err error) {
		if data, err = r.fetch(ctx, source, recorded); err != nil {
			return err
		}
		data, err = r.openOriginalParent(ctx, recorded, path, data)
		if malformed = errors.Is(err, encryption.ErrDamaged); malformed {
			r.sourceUnreadable(recorded)
			return nil
		}
		return err
	})
	return data, ok && !malformed
}

func (r *run) sourceUnreadable(recorded string) {
	r.skip(againstSource, "the source's file is not well formed, or too large to read", recorded)
}

// inside reports whether a path that a file holds stays in the replica, and records it if not.
func (r *run) inside(file, what, path string) bool {
	rest, within := uri.Cut(path, r.folder)
	switch {
	case within && !strings.Contains(rest+"/", "/../"):
		return true
	case r.foreign:
		r.skip("files outside the replica's folder", "another writer added them", path)
	default:
		r.find(Outside, file, "%s leads outside the replica, to %s", what, path)
	}
	return false
}

// content is a file that is in memory, or is fetched piece by piece.
type content struct {
	size  int64
	data  []byte
	piece func(into []byte, offset int64) error
	// err is a failure of the store, which decoders would pass off as damage.
	err error
	// plain, if set, decrypts the pieces of stored.
	plain  *encryption.Reader
	stored *content
}

func (r *run) open(ctx context.Context, from store.Store, path string, whole bool) (*content, error) {
	if whole {
		data, err := r.fetch(ctx, from, path)
		return &content{size: int64(len(data)), data: data}, err
	}
	object, err := r.Lane.Stat(ctx, from, path)
	return &content{size: object.Size, piece: func(into []byte, offset int64) error {
		return r.Lane.Do(ctx, 0, func() error {
			body, _, err := from.Open(ctx, path, offset, int64(len(into)))
			if err != nil {
				return err
			}
			defer body.Close()
			_, err = io.ReadFull(body, into)
			return err
		})
	}}, err
}

// ReadAt is called through section, which keeps requests inside the file.
func (c *content) ReadAt(into []byte, offset int64) (int, error) {
	if c.plain != nil {
		return c.readPlain(into, offset)
	}
	if c.piece == nil {
		return bytes.NewReader(c.data).ReadAt(into, offset)
	}
	if c.err == nil && len(into) > 0 {
		c.err = c.piece(into, offset)
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(into), nil
}

func (c *content) section() *io.SectionReader { return io.NewSectionReader(c, 0, c.size) }
