// Package encryption holds the formats of Iceberg's table encryption: key metadata, sealed values and AES GCM streams.
package encryption

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	keyMetadataVersion = 1
	// The branches of an optional Avro field.
	absent, present = 0, 1
)

// ErrDamaged means that a file or a key is not what was sealed, or that the key is another file's.
var ErrDamaged = errors.New("it cannot be decrypted")

var errKeyMetadata = fmt.Errorf("%w: its key metadata is not in Iceberg's standard form", ErrDamaged)

// Key is a file's key metadata. The zero value stands for a file that is not encrypted.
type Key struct {
	secret, prefix string
	hasPrefix      bool
	// Length is the size of the encrypted file, or 0 if it is not recorded. Only it reveals that last blocks were cut off.
	Length int64
}

// NewKey takes 16, 24 or 32 bytes, and the prefix of the data that is authenticated with the file.
func NewKey(secret, prefix []byte) Key {
	return Key{secret: string(secret), prefix: string(prefix), hasPrefix: true}
}

// RandomKey is for a new file. It has the sizes that Iceberg Java chooses by default.
func RandomKey() Key {
	var random [32]byte
	rand.Read(random[:])
	return NewKey(random[:16], random[16:])
}

// ParseKey reads key metadata: a version byte, and then an Avro record with no header. No bytes give the zero Key.
func ParseKey(encoded []byte) (Key, error) {
	if len(encoded) == 0 {
		return Key{}, nil
	}
	d := decoder{rest: encoded[1:], ok: encoded[0] == keyMetadataVersion}
	key := Key{secret: d.bytes()}
	key.hasPrefix = d.isPresent()
	if key.hasPrefix {
		key.prefix = d.bytes()
	}
	// Early writers had no field for the length.
	if len(d.rest) > 0 && d.isPresent() {
		key.Length = d.count()
	}
	if size := len(key.secret); !d.ok || len(d.rest) > 0 || size != 16 && size != 24 && size != 32 {
		return Key{}, errKeyMetadata
	}
	return key, nil
}

// IsSet reports whether the file is encrypted.
func (k Key) IsSet() bool { return k.secret != "" }

// Secret is the AES key.
func (k Key) Secret() []byte { return []byte(k.secret) }

// Prefix is what ties each part of the file to it.
func (k Key) Prefix() []byte { return []byte(k.prefix) }

// WithLength is the key of a file of another size. With 0 it fits any.
func (k Key) WithLength(length int64) Key {
	k.Length = length
	return k
}

// Encode is the inverse of ParseKey.
func (k Key) Encode() []byte {
	out := appendBytes([]byte{keyMetadataVersion}, k.secret)
	if k.hasPrefix {
		out = appendBytes(binary.AppendVarint(out, present), k.prefix)
	} else {
		out = binary.AppendVarint(out, absent)
	}
	if k.Length == 0 {
		return binary.AppendVarint(out, absent)
	}
	return binary.AppendVarint(binary.AppendVarint(out, present), k.Length)
}

// Format keeps the key out of any message or log line.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[key]") }

func appendBytes(out []byte, value string) []byte {
	return append(binary.AppendVarint(out, int64(len(value))), value...)
}

// decoder reads Avro's primitives, and gives zeros once it has failed.
type decoder struct {
	rest []byte
	ok   bool
}

func (d *decoder) count() int64 {
	value, size := binary.Varint(d.rest)
	d.ok = d.ok && size > 0 && value >= 0
	if !d.ok {
		return 0
	}
	d.rest = d.rest[size:]
	return value
}

func (d *decoder) isPresent() bool {
	branch := d.count()
	d.ok = d.ok && branch <= present
	return branch == present
}

func (d *decoder) bytes() string {
	size := d.count()
	d.ok = d.ok && size <= int64(len(d.rest))
	if !d.ok {
		return ""
	}
	value := string(d.rest[:size])
	d.rest = d.rest[size:]
	return value
}

// Resized returns key metadata for a file whose size has changed. What records no length, or is not in the standard form, stays as it is.
func Resized(keyMetadata []byte, size int64) []byte {
	key, err := ParseKey(keyMetadata)
	if err != nil || key.Length == 0 {
		return keyMetadata
	}
	return key.WithLength(size).Encode()
}
