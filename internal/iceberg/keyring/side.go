package keyring

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// ErrKey means that a KMS or its key is not to be had. It says nothing about the table's files.
var ErrKey = errors.New("the key is not available")

// KMS wraps and unwraps keys under a key that never leaves it.
type KMS interface {
	Wrap(ctx context.Context, keyID string, key []byte) ([]byte, error)
	Unwrap(ctx context.Context, keyID string, wrapped []byte) ([]byte, error)
}

// Side is the source's or the destination's KMS, and the keys under which tables arrive there.
type Side struct {
	// KMS is nil if the config has none.
	KMS      KMS
	AtSource bool
	// KeyIDs gives this side's key for some keys of the other side, and KeyID for all the rest.
	KeyIDs map[string]string
	KeyID  string
}

func (s Side) name() string {
	if s.AtSource {
		return "source"
	}
	return "destination"
}

// KeyFor is the key that a table of the other side gets here, or empty.
func (s Side) KeyFor(table *metadata.Table) string {
	configured := cmp.Or(s.KeyIDs[table.Properties[metadata.KeyID]], s.KeyID)
	if !s.AtSource {
		return configured
	}
	// A table that is not encrypted, and whose key property was never changed, keeps that property on its way back.
	if original := table.Properties[metadata.SourceKeyID]; original != "" || table.IsEncrypted() {
		return cmp.Or(configured, original)
	}
	return ""
}

// Choice is a text that changes whenever the config gives some table another key.
func (s Side) Choice() string {
	if len(s.KeyIDs) == 0 {
		return s.KeyID
	}
	return fmt.Sprintf("%q %q", s.KeyID, s.KeyIDs)
}

func keyError(format string, args ...any) error {
	return fmt.Errorf("%s%.0w", fmt.Sprintf(format, args...), ErrKey)
}

func (s Side) missing(setting string) error {
	return keyError("the table is encrypted by Iceberg, and the config has no %s.%s; "+
		"add it as docs/reference/encryption.md shows", s.name(), setting)
}

// refused keeps only the words of the cause. A caller would take "denied" or "not found" to be about a file, and not about the key.
func (s Side) refused(ctx context.Context, action, keyID string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("wait for the %s's KMS: %w", s.name(), context.Cause(ctx))
	}
	return keyError("the %s's KMS cannot %s with the key %q: %v; "+
		"check that the key is enabled, and that %[1]s.kms leads to it and may use it", s.name(), action, keyID, err)
}

func (s Side) unwrap(ctx context.Context, keyID string, wrapped []byte) ([]byte, error) {
	if s.KMS == nil {
		return nil, s.missing("kms")
	}
	key, err := s.KMS.Unwrap(ctx, keyID, wrapped)
	if err != nil {
		return nil, s.refused(ctx, "decrypt", keyID, err)
	}
	return key, nil
}

// wrap wraps a key, and proves that it comes back: rights to encrypt alone would give a replica that nobody can read.
func (s Side) wrap(ctx context.Context, keyID string, key []byte) ([]byte, error) {
	if s.KMS == nil {
		return nil, s.missing("kms")
	}
	wrapped, err := s.KMS.Wrap(ctx, keyID, key)
	if err != nil {
		return nil, s.refused(ctx, "encrypt", keyID, err)
	}
	return wrapped, s.check(ctx, keyID, wrapped, key)
}

func (s Side) check(ctx context.Context, keyID string, wrapped, key []byte) error {
	back, err := s.unwrap(ctx, keyID, wrapped)
	if err == nil && !bytes.Equal(back, key) {
		return s.refused(ctx, "decrypt", keyID, errors.New("it gives back other bytes than it was given"))
	}
	return err
}
