package store

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"sync"
)

// Checksum is a digest that a store computed. The zero value means none.
type Checksum struct {
	// Algorithm is md5, crc32, crc32c, crc64nvme or sha256.
	Algorithm string
	Sum       []byte
}

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(0x9a6c9329ac4bc9b5) })

// NewHash returns a hash whose sum compares with the checksum's, or nil if there is none.
func (c Checksum) NewHash() hash.Hash {
	switch c.Algorithm {
	case "md5":
		return md5.New()
	case "sha256":
		return sha256.New()
	case "crc32":
		return crc32.NewIEEE()
	case "crc32c":
		return crc32.New(crc32.MakeTable(crc32.Castagnoli))
	case "crc64nvme":
		return crc64.New(nvmeTable())
	}
	return nil
}

// SHA256 is the digest, in hex, by which receipts and reports know a file.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// HashOf returns the hash by which a body from Open checks the whole file, or nil if it shows none.
// If the body breaks off, the hash has the bytes that it gave, and the caller may go on with it.
func HashOf(body io.Reader) hash.Hash {
	if checking, ok := body.(interface{ Hash() hash.Hash }); ok {
		return checking.Hash()
	}
	return nil
}

// ChecksumOf returns the checksum of an upload's parts in order, or none if the upload keeps none.
// It is put together from those that the store checked the parts against, so it costs no pass over the bytes.
// The Algorithm is set from the start, and the Sum is the file's once every part is written.
func ChecksumOf(upload Upload) Checksum {
	if summing, ok := upload.(interface{ Checksum() Checksum }); ok {
		return summing.Checksum()
	}
	return Checksum{}
}
