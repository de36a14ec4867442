package keyring

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/rawjson"
)

// Transfer takes one version's keys to another side. Every file keeps its key and every KEK its value, so
// that a manifest of either side fits a list of the other. Only the KMS's wrapping and the recorded lengths change.
type Transfer struct {
	// Keyring opens the files of the side that is read.
	*Keyring
	table   *metadata.Table
	entries entries
	// wrapping is the other side's. Rekeyed says that it takes the place of the table's own.
	wrapping Wrapping
	rekeyed  bool
	ciphers  map[string]*encryption.Cipher
}

// NewTransfer makes all the calls to both KMSs. An earlier wrapping is used again if it still opens,
// so that a table's entries stay the same from version to version.
func NewTransfer(ctx context.Context, table *metadata.Table, from, to Side, earlier Wrapping) (*Transfer, error) {
	t, err := newTransfer(New(from, table), table)
	if err != nil {
		return nil, err
	}
	if err := t.unlock(ctx); err != nil {
		return t, err
	}
	if from.AtSource == to.AtSource || t.wrapping.KeyID == "" {
		return t, nil
	}
	switch keyID := to.KeyFor(table); {
	case keyID != "":
		return t, t.rewrap(ctx, to, keyID, earlier)
	case !table.IsEncrypted():
		return t, nil
	case to.KMS == nil:
		return nil, to.missing("kms")
	}
	return nil, to.missing("kms.key-id")
}

// NoTransfer serves plain files, and refuses any other.
func NoTransfer() *Transfer { return &Transfer{Keyring: New(Side{}), table: &metadata.Table{}} }

// RepeatTransfer is the transfer that once gave a wrapping. It needs only the keyring of the side that was written to.
func RepeatTransfer(ctx context.Context, table *metadata.Table, to *Keyring, wrapping Wrapping) (*Transfer, error) {
	t, err := newTransfer(to, table)
	if err != nil {
		return nil, err
	}
	t.addWrapping(wrapping)
	t.wrapping, t.rekeyed = wrapping, wrapping.KeyID != ""
	return t, t.unlock(ctx)
}

func newTransfer(keys *Keyring, table *metadata.Table) (*Transfer, error) {
	all, err := entriesOf(table)
	if err != nil {
		return nil, fmt.Errorf("the table's metadata: %w", err)
	}
	return &Transfer{
		Keyring: keys, table: table, entries: all,
		wrapping: all.wrapping(table), ciphers: map[string]*encryption.Cipher{},
	}, nil
}

func (t *Transfer) unlock(ctx context.Context) (err error) {
	for id := range t.wrapping.KEKs {
		if t.ciphers[id], err = t.cipher(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (t *Transfer) rewrap(ctx context.Context, to Side, keyID string, earlier Wrapping) error {
	next := Wrapping{KeyID: keyID, KEKs: map[string][]byte{}}
	for id := range t.wrapping.KEKs {
		kek, err := t.kek(ctx, id)
		if err != nil {
			return err
		}
		if wrapped := earlier.KEKs[id]; earlier.KeyID == keyID && wrapped != nil && to.check(ctx, keyID, wrapped, kek) == nil {
			next.KEKs[id] = wrapped
		} else if next.KEKs[id], err = to.wrap(ctx, keyID, kek); err != nil {
			return err
		}
	}
	t.wrapping, t.rekeyed = next, true
	return nil
}

// Note adds a rewritten file's key, sealed, to the layout for its receipt.
func (t *Transfer) Note(layout json.RawMessage, key encryption.Key) (json.RawMessage, error) {
	if !key.IsSet() {
		return layout, nil
	}
	if len(t.wrapping.KEKs) == 0 {
		return nil, errNoKEK
	}
	id := firstID(t.wrapping.KEKs)
	return note{
		Wrapping: Wrapping{KeyID: t.wrapping.KeyID, KEKs: map[string][]byte{id: t.wrapping.KEKs[id]}},
		FileKey:  t.ciphers[id].Seal(key.WithLength(0).Encode(), []byte(noteAAD)),
	}.addTo(layout)
}

// MetadataNote is the layout for the metadata file's receipt. A KMS never wraps the same way twice, so a repair needs it.
func (t *Transfer) MetadataNote() (json.RawMessage, error) {
	if !t.rekeyed {
		return nil, nil
	}
	return note{Wrapping: t.wrapping}.addTo(nil)
}

// Keys are the parts of a metadata file that concern encryption.
type Keys struct {
	// Entries is the array of encryption-keys.
	Entries    []byte
	Properties map[string]string
}

// Own returns a table's keys, for a version that stays on its side and on its manifest lists.
func Own(table *metadata.Table) Keys {
	items := make([]rawjson.Value, len(table.EncryptionKeys))
	for i, text := range table.EncryptionKeys {
		items[i] = rawjson.Value(text)
	}
	return Keys{Entries: rawjson.Array(items), Properties: map[string]string{metadata.SourceKeyID: table.Properties[metadata.SourceKeyID]}}
}

// Keys returns the other side's. SizeOf gives the size there of one of this side's manifest lists.
func (t *Transfer) Keys(omit []int64, sizeOf func(list string) (int64, error)) (Keys, error) {
	var keys Keys
	if t.rekeyed {
		keys.Properties = map[string]string{metadata.KeyID: t.wrapping.KeyID, metadata.SourceKeyID: t.entries.wrapping(t.table).KeyID}
	}
	sealed, err := t.sealLists(omit, sizeOf)
	if err != nil {
		return keys, err
	}
	items := make([]rawjson.Value, len(t.table.EncryptionKeys))
	for i, text := range t.table.EncryptionKeys {
		item, err := rawjson.Value(text).Object()
		if err != nil {
			return keys, err
		}
		id, _ := item.Get("key-id").Text()
		value := sealed[id]
		if wrapped := t.wrapping.KEKs[id]; wrapped != nil && t.rekeyed {
			value = wrapped
			item.Set("encrypted-by-id", rawjson.String(t.wrapping.KeyID))
		}
		if value != nil {
			item.Set("encrypted-key-metadata", rawjson.String(base64.StdEncoding.EncodeToString(value)))
		}
		items[i] = item.Value()
	}
	keys.Entries = rawjson.Array(items)
	return keys, nil
}

// sealLists returns each list's key with its new length, by the id of its entry.
func (t *Transfer) sealLists(omit []int64, sizeOf func(list string) (int64, error)) (map[string][]byte, error) {
	omitted := make(map[int64]bool, len(omit))
	for _, id := range omit {
		omitted[id] = true
	}
	sealed, lists := map[string][]byte{}, map[string]string{}
	for _, snapshot := range t.table.Snapshots {
		id, list := snapshot.KeyID, snapshot.ManifestList
		if id == "" || omitted[snapshot.ID] {
			continue
		}
		if other, taken := lists[id]; taken && other != list {
			return nil, fmt.Errorf("%s and %s share one entry of encryption-keys, which can hold only one length", other, list)
		}
		size, err := sizeOf(list)
		if err == nil {
			sealed[id], err = t.sealList(snapshot, size)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", list, err)
		}
		lists[id] = list
	}
	return sealed, nil
}

func (t *Transfer) sealList(snapshot metadata.Snapshot, size int64) ([]byte, error) {
	own, err := t.entries.listKey(snapshot)
	if err != nil {
		return nil, err
	}
	kek := t.ciphers[own.kek]
	if kek == nil {
		return nil, fmt.Errorf("%w: no KMS wraps the key %q", encryption.ErrDamaged, own.kek)
	}
	key, err := own.open(kek)
	if err != nil {
		return nil, err
	}
	return kek.Seal(key.WithLength(size).Encode(), own.aad), nil
}
