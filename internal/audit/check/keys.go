package check

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// A replica's file has the key of its original. Only the lengths that keys record differ, and what the KMS wraps.

func (r *run) learnKeys(v *version) {
	r.keys, r.sourceKeys = keyring.New(r.Keys, v.read.Table), keyring.New(keyring.Side{AtSource: true})
	if source := r.source.Load(); source != nil && v.source != nil && source.Keys.KMS != nil {
		r.sourceKeys = keyring.New(source.Keys, v.source.Table)
	}
}

// decrypted reports whether a file of the replica could be, and records it if not. A KMS that refuses is no sign of damage.
func (r *run) decrypted(path string, err error) bool {
	switch {
	case errors.Is(err, encryption.ErrDamaged):
		r.find(Unreadable, path, "%v", err)
	case err != nil:
		r.abort(err)
	}
	return err == nil
}

// openOriginalParent decrypts the source's file. The replica's key stands in for a manifest's, which
// has been compared in its list, and for any other if the source's version or KMS is not at hand.
func (r *run) openOriginalParent(ctx context.Context, recorded, path string, data []byte) ([]byte, error) {
	key, err := r.keys.Key(ctx, path)
	if err != nil {
		return nil, err
	}
	own, err := r.sourceKeys.Key(ctx, recorded)
	switch {
	case err != nil:
		return nil, err
	case !own.IsSet():
		return encryption.Decrypt(data, key.WithLength(0))
	case own.WithLength(0) != key.WithLength(0):
		r.find(Differs, path, "it does not have the key of the source's %s", recorded)
	}
	return encryption.Decrypt(data, own)
}

// checkKeyLength compares the two sizes that a parent gives an encrypted file. Java reads by the one in the key.
func (r *run) checkKeyLength(parent, path, keyMetadata string, size int64) {
	if key, err := encryption.ParseKey([]byte(keyMetadata)); err == nil && key.Length != 0 && key.Length != size {
		r.find(Stale, parent, "it gives %s a size of %d, and %d in its key metadata", path, size, key.Length)
	}
}

// freeKey adds key_metadata to the fields that may differ, if it differs in no more than the length.
func freeKey(original, replica string, free ...string) []string {
	const anyLength = 1
	resized := func(keyMetadata string) []byte { return encryption.Resized([]byte(keyMetadata), anyLength) }
	if original != replica && slices.Equal(resized(original), resized(replica)) {
		return append(free, "key_metadata")
	}
	return free
}

// sameKeyEntries allows other sealed bytes, which are checked by using them, and the replica's key in place of the source's.
func sameKeyEntries(source, replica []entry, keyID string) bool {
	return slices.EqualFunc(source, replica, func(was, is entry) bool {
		free := []string{"encrypted-key-metadata"}
		var by string
		if json.Unmarshal(is.get("encrypted-by-id"), &by) == nil && by == keyID {
			free = append(free, "encrypted-by-id")
		}
		return was.same(is, free...)
	})
}

// withSourceKey puts the source's key back among a replica's properties.
func withSourceKey(properties map[string]string, replica *document) map[string]string {
	if original := replica.Properties[metadata.SourceKeyID]; original != "" && properties[metadata.KeyID] != "" {
		properties[metadata.KeyID] = original
	}
	return properties
}

// decrypt has a delete file read in plain from now on.
func (c *content) decrypt(key encryption.Key, format string) (err error) {
	switch {
	case !key.IsSet():
		return nil
	case format != formatPuffin && format != formatAvro:
		return errors.New("it is an encrypted position delete file, which icemirror neither writes nor reads")
	case c.piece == nil:
		c.data, err = encryption.Decrypt(c.data, key)
		c.size = int64(len(c.data))
		return err
	}
	stored := &content{size: c.size, piece: c.piece}
	plain, err := encryption.NewReader(stored.section(), stored.size, key)
	c.err = stored.err
	if err != nil {
		return err
	}
	c.size, c.plain, c.stored = plain.Size(), plain, stored
	return nil
}

// readPlain keeps a failure of the store apart from a block that does not decrypt.
func (c *content) readPlain(into []byte, offset int64) (int, error) {
	n, err := c.plain.ReadAt(into, offset)
	c.err = c.stored.err
	return n, err
}
