package tabletest

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/twmb/avro"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store"
)

// Table encryption as Iceberg Java 1.12 does it, with random keys and nonces.
const (
	keyProperty  = "encryption.key-id"
	keyTimestamp = "KEY_TIMESTAMP"
	streamHeader = "AGS1\x00\x00\x10\x00"
	plainBlock   = 1 << 20
	sealedBlock  = plainBlock + 12 + 16
)

// KMS wraps the keys of an encrypted table.
type KMS interface {
	Wrap(ctx context.Context, keyID string, key []byte) ([]byte, error)
	Unwrap(ctx context.Context, keyID string, wrapped []byte) ([]byte, error)
}

// encryptionKey is an entry of the metadata's encryption-keys.
type encryptionKey struct {
	ID         string            `json:"key-id"`
	Sealed     []byte            `json:"encrypted-key-metadata"`
	By         string            `json:"encrypted-by-id"`
	Properties map[string]string `json:"properties,omitempty"`
}

type fileKey struct {
	Secret []byte  `avro:"encryption_key"`
	Prefix *[]byte `avro:"aad_prefix"`
	Length *int64  `avro:"file_length"`
}

var fileKeySchema = avro.MustParse(`{"type": "record", "name": "key", "fields": [{"name": "encryption_key", "type": "bytes"},
	{"name": "aad_prefix", "type": ["null", "bytes"]}, {"name": "file_length", "type": ["null", "long"]}]}`)

// ReadEncrypted is ReadWithin for a table that may be encrypted.
func ReadEncrypted(s store.Store, metadataLocation, folder string, kms KMS) (State, error) {
	r := newReader(context.Background(), s, folder)
	r.kms = kms
	meta, all, err := r.table(metadataLocation)
	if err != nil {
		return State{}, err
	}
	return newState(meta, all), nil
}

// OpenEncrypted is Open for a table that may be encrypted.
func OpenEncrypted(tb TB, s store.Store, c catalog.Catalog, name catalog.Name, kms KMS) *Table {
	tb.Helper()
	r := newReader(tb.Context(), s, "")
	r.kms = kms
	t := r.open(tb, c, name)
	t.Options.KMS = kms
	return t
}

// Secrets returns every plain key that this writer has made.
func (t *Table) Secrets() [][]byte { return t.secrets }

// RotateKEK has the next commit make a new key encryption key, as Java does after two years.
func (t *Table) RotateKEK() { t.rotate = true }

func randomBytes() []byte {
	value := make([]byte, 16)
	rand.Read(value)
	return value
}

func (t *Table) newSecret() []byte {
	t.secrets = append(t.secrets, randomBytes())
	return t.secrets[len(t.secrets)-1]
}

// newKey is nil for a plain table.
func (t *Table) newKey() *fileKey {
	if t.Options.KMS == nil {
		return nil
	}
	return &fileKey{Secret: t.newSecret(), Prefix: new(randomBytes())}
}

func (t *Table) encodeKey(key *fileKey, length int) *[]byte {
	if key == nil {
		return nil
	}
	key.Length = new(int64(length))
	encoded, err := fileKeySchema.Encode(key)
	t.check(err)
	return new(append([]byte{1}, encoded...))
}

func decodeKey(encoded *[]byte) (*fileKey, error) {
	if encoded == nil || len(*encoded) == 0 {
		return nil, nil
	}
	var key fileKey
	if _, err := fileKeySchema.Decode((*encoded)[1:], &key); err != nil || (*encoded)[0] != 1 || key.Prefix == nil {
		return nil, errors.New("its key metadata is not in the standard form")
	}
	return &key, nil
}

func newGCM(secret []byte) cipher.AEAD {
	block, err := aes.NewCipher(secret)
	if err != nil {
		panic(err)
	}
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}

func (k *fileKey) blockAAD(index int) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(*k.Prefix), uint32(index))
}

// putStream stores a file, encrypted if the table is, and returns its size and key metadata.
func (t *Table) putStream(path string, file []byte) (int64, *[]byte) {
	key := t.newKey()
	if key != nil {
		stream := []byte(streamHeader)
		for i, block := range slices.Collect(slices.Chunk(file, plainBlock)) {
			stream = newGCM(key.Secret).Seal(stream, nil, block, key.blockAAD(i))
		}
		file = stream
	}
	t.put(path, file)
	return int64(len(file)), t.encodeKey(key, len(file))
}

// plain opens a stream, and like Java insists on the length in its key.
func (r *reader) plain(file []byte, keyMetadata *[]byte) ([]byte, error) {
	if r.kms == nil {
		return file, nil
	}
	key, err := decodeKey(keyMetadata)
	if key == nil {
		return file, err
	}
	body, isStream := bytes.CutPrefix(file, []byte(streamHeader))
	if !isStream || key.Length == nil || *key.Length != int64(len(file)) {
		return nil, errors.New("it is not a stream of the length in its key metadata")
	}
	var plain []byte
	for i, block := range slices.Collect(slices.Chunk(body, sealedBlock)) {
		if plain, err = newGCM(key.Secret).Open(plain, nil, block, key.blockAAD(i)); err != nil {
			return nil, err
		}
	}
	return plain, nil
}

// sealListKey adds a manifest list's key to the metadata, and returns its id there.
func (t *Table) sealListKey(keyMetadata *[]byte) string {
	if keyMetadata == nil {
		return ""
	}
	kek, secret := t.kek()
	sealed := newGCM(secret).Seal(nil, nil, *keyMetadata, []byte(kek.Properties[keyTimestamp]))
	key := encryptionKey{ID: rand.Text(), Sealed: sealed, By: kek.ID}
	t.meta.Keys = append(t.meta.Keys, key)
	return key.ID
}

func (t *Table) kek() (encryptionKey, []byte) {
	keyID := t.meta.Properties[keyProperty]
	for _, key := range slices.Backward(t.meta.Keys) {
		if key.By == keyID && !t.rotate {
			secret, err := t.Options.KMS.Unwrap(t.tb.Context(), keyID, key.Sealed)
			t.check(err)
			return key, secret
		}
	}
	secret := t.newSecret()
	wrapped, err := t.Options.KMS.Wrap(t.tb.Context(), keyID, secret)
	t.check(err)
	created := map[string]string{keyTimestamp: strconv.FormatInt(t.now(), 10)}
	key := encryptionKey{ID: rand.Text(), Sealed: wrapped, By: keyID, Properties: created}
	t.meta.Keys = append(t.meta.Keys, key)
	t.rotate = false
	return key, secret
}

// listKey is nil for a plain manifest list.
func (r *reader) listKey(id string) (*[]byte, error) {
	if id == "" {
		return nil, nil
	}
	find := func(id string) (key encryptionKey) {
		if i := slices.IndexFunc(r.meta.Keys, func(k encryptionKey) bool { return k.ID == id }); i >= 0 {
			key = r.meta.Keys[i]
		}
		return key
	}
	key, keyID := find(id), r.meta.Properties[keyProperty]
	kek := find(key.By)
	if r.kms == nil || kek.By != keyID {
		return nil, fmt.Errorf("there is no KMS, or the key %s does not lead to the table's key %q", id, keyID)
	}
	secret, err := r.kms.Unwrap(r.ctx, keyID, kek.Sealed)
	if err != nil {
		return nil, err
	}
	keyMetadata, err := newGCM(secret).Open(nil, nil, key.Sealed, []byte(kek.Properties[keyTimestamp]))
	return &keyMetadata, err
}

func (k *fileKey) writerProperties() *parquet.WriterProperties {
	if k == nil {
		return parquetProperties
	}
	encrypted := parquet.NewFileEncryptionProperties(string(k.Secret),
		parquet.WithAadPrefix(string(*k.Prefix)), parquet.DisableAadPrefixStorage())
	return parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithEncryptionProperties(encrypted))
}

func (r *reader) parquet(file []byte, keyMetadata *[]byte) (map[int32]column, error) {
	properties := parquet.NewReaderProperties(nil)
	if r.kms != nil {
		key, err := decodeKey(keyMetadata)
		if err != nil {
			return nil, err
		}
		if key != nil {
			properties.FileDecryptProps = parquet.NewFileDecryptionProperties(
				parquet.WithFooterKey(string(key.Secret)), parquet.WithDecryptAadPrefix(string(*key.Prefix)))
		}
	}
	return decodeParquet(file, properties)
}
