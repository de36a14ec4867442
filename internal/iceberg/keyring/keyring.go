// Package keyring follows the keys of a table that Iceberg encrypts. A KMS wraps key encryption
// keys (KEKs), a KEK seals the key of each manifest list, a list holds the keys of its
// manifests, and a manifest those of its files. Plain keys are only ever in memory.
package keyring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/manifest"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// role says which keys a file holds: a list has those of manifests, and a delete manifest those of delete files.
type role int

const (
	leaf role = iota
	list
	deleteManifest
)

// file is what is known of one file from the file that names it.
type file struct {
	role role
	key  encryption.Key
	// A manifest list has a sealed key instead, or err if the metadata lacks that.
	sealed sealedKey
	err    error
}

// Keyring opens the manifest lists, manifests and position deletes of one side, from the top down. It serves one
// operation, so that the next one notices a key that has been disabled. It is safe for concurrent use.
// Plain tables leave it empty, and a nil one knows no key.
type Keyring struct {
	side Side

	mu    sync.Mutex
	files map[string]file
	// wrapped holds all the forms in which each KEK has been met.
	wrapped map[string][]wrappedKEK

	// asking is held during a call to the KMS, so that many readers cause one.
	asking   sync.Mutex
	keks     map[string][]byte
	refusals map[wrappedKEK]error
}

type wrappedKEK struct{ keyID, bytes string }

// New returns a keyring that knows the given tables.
func New(side Side, tables ...*metadata.Table) *Keyring {
	k := &Keyring{
		side: side, files: map[string]file{}, wrapped: map[string][]wrappedKEK{},
		keks: map[string][]byte{}, refusals: map[wrappedKEK]error{},
	}
	for _, table := range tables {
		k.Add(table)
	}
	return k
}

// Add learns of a version's manifest lists. It calls no KMS, and any fault shows when a list is opened.
func (k *Keyring) Add(table *metadata.Table) {
	if table == nil || !table.IsEncrypted() {
		return
	}
	all, unreadable := entriesOf(table)
	k.addWrapping(all.wrapping(table))
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, snapshot := range table.Snapshots {
		f := file{role: list}
		if snapshot.KeyID != "" {
			f.err = unreadable
			if unreadable == nil {
				f.sealed, f.err = all.listKey(snapshot)
			}
		}
		k.files[snapshot.ManifestList] = f
	}
}

func (k *Keyring) addWrapping(w Wrapping) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, bytes := range w.KEKs {
		if form := (wrappedKEK{w.KeyID, string(bytes)}); !slices.Contains(k.wrapped[id], form) {
			k.wrapped[id] = append(k.wrapped[id], form)
		}
	}
}

// kek tries each wrapped form of a KEK, since an earlier version may be wrapped under a key that has been retired.
func (k *Keyring) kek(ctx context.Context, id string) ([]byte, error) {
	k.mu.Lock()
	forms := k.wrapped[id]
	k.mu.Unlock()
	k.asking.Lock()
	defer k.asking.Unlock()
	if kek, known := k.keks[id]; known {
		return kek, nil
	}
	if len(forms) == 0 {
		return nil, fmt.Errorf("%w: the table's encryption-keys lack the key %q", encryption.ErrDamaged, id)
	}
	for _, form := range forms {
		if k.refusals[form] != nil {
			continue
		}
		kek, err := k.side.unwrap(ctx, form.keyID, []byte(form.bytes))
		if err == nil {
			k.keks[id] = kek
			return kek, nil
		} else if !errors.Is(err, ErrKey) {
			return nil, err
		}
		k.refusals[form] = err
	}
	return nil, k.refusals[forms[0]]
}

func (k *Keyring) cipher(ctx context.Context, id string) (*encryption.Cipher, error) {
	kek, err := k.kek(ctx, id)
	if err != nil {
		return nil, err
	}
	return encryption.NewCipher(kek)
}

func (k *Keyring) unseal(ctx context.Context, key sealedKey) (encryption.Key, error) {
	kek, err := k.cipher(ctx, key.kek)
	if err != nil {
		return encryption.Key{}, err
	}
	return key.open(kek)
}

func (k *Keyring) file(path string) file {
	if k == nil {
		return file{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.files[path]
}

// Key returns the key of a file whose parent has been opened. It is not set for a plain file.
// Errors wrap ErrKey or encryption.ErrDamaged, as do those of Open.
func (k *Keyring) Key(ctx context.Context, path string) (encryption.Key, error) {
	f := k.file(path)
	if f.sealed.kek == "" {
		return f.key, f.err
	}
	return k.unseal(ctx, f.sealed)
}

// Open returns the plaintext of a manifest list or manifest, and learns the keys in it, but for those of data files.
func (k *Keyring) Open(ctx context.Context, path string, data []byte) ([]byte, error) {
	key, err := k.Key(ctx, path)
	if err != nil {
		return nil, err
	}
	if !key.IsSet() && encryption.IsStream(data) {
		return nil, fmt.Errorf("%w: the table's metadata leads to no key for it", encryption.ErrDamaged)
	}
	plain, err := encryption.Decrypt(data, key)
	if err != nil {
		return nil, err
	}
	switch k.file(path).role {
	case list:
		err = k.learnManifests(plain)
	case deleteManifest:
		err = k.learnDeletes(plain)
	}
	return plain, err
}

// learnManifests passes over a list that is not well formed. Its reader will say what is wrong with it.
func (k *Keyring) learnManifests(plain []byte) error {
	manifests, _ := manifest.ReadList(plain)
	for _, m := range manifests {
		role := leaf
		if m.Deletes {
			role = deleteManifest
		}
		if err := k.learn(m.Path, role, m.KeyMetadata); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keyring) learnDeletes(plain []byte) error {
	for entry, malformed := range manifest.Entries(plain) {
		if malformed != nil {
			break
		}
		if !entry.Live() || entry.Content != manifest.PositionDeletes {
			continue
		}
		if err := k.learn(entry.Path, leaf, entry.KeyMetadata); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keyring) learn(path string, role role, keyMetadata string) error {
	key, err := encryption.ParseKey([]byte(keyMetadata))
	if err != nil {
		return fmt.Errorf("it names %s: %w", path, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	known, found := k.files[path]
	if found && known.key.WithLength(0) != key.WithLength(0) {
		return fmt.Errorf("it names %s: %w: elsewhere the table has another key for it", path, encryption.ErrDamaged)
	}
	k.files[path] = file{role: role, key: key}
	return nil
}

// Learn tells of a manifest list or a manifest whose key was not found by opening its parent.
func (k *Keyring) Learn(path string, key encryption.Key, isList bool) {
	f := file{role: deleteManifest, key: key.WithLength(0)}
	if isList {
		f.role = list
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, known := k.files[path]; !known && key.IsSet() {
		k.files[path] = f
	}
}
