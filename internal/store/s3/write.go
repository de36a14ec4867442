package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/remote"
)

func (s *service) Put(ctx context.Context, path string, data []byte, mode store.Mode) error {
	at, algorithm := s.locate(path), s.uploadChecksum(mode)
	if err := s.checkMode(ctx, at, mode); err != nil {
		return remote.Failure("write", path, err)
	}
	err := s.put(ctx, at, data, mode, algorithm)
	if errors.Is(err, errNotImplemented) && algorithm == checksumCRC32C && !s.amazon {
		err = s.put(ctx, at, data, mode, checksumMD5)
		if err == nil || errors.Is(err, store.ErrExists) {
			s.lacksCRC.Store(true)
		}
	}
	return remote.Failure("write", path, s.blameCondition(err, mode))
}

func (s *service) put(ctx context.Context, at location, data []byte, mode store.Mode, algorithm string) error {
	header := s.putHeader(at, mode)
	addChecksum(header, algorithm, data)
	var cut bool
	_, err := call(ctx, s, at, func() (string, error) {
		etag, err := s.send(ctx, at, "", header, data)
		cut = errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, net.ErrClosed)
		return etag, err
	})
	// A store may refuse at once and hang up while we still send, at every attempt.
	// An empty file has nothing to send, and store.CheckCreateOnly needs the store's own word on one.
	if cut && len(data) > 0 && !mode.Replace && s.exists(ctx, at) {
		return store.ErrExists
	}
	if err == nil && len(data) > 0 {
		s.sawFile(at)
	}
	if err == nil && !s.buckets.Exists(at.bucket) {
		s.buckets.Saw(at.bucket)
	}
	return err
}

func (s *service) putHeader(at location, mode store.Mode) http.Header {
	header := http.Header{}
	set := func(name, value string) {
		if value != "" {
			header.Set(name, value)
		}
	}
	set("If-None-Match", aws.ToString(ifNoneMatch(mode)))
	if !at.inTableBucket() {
		set("X-Amz-Server-Side-Encryption", string(s.encryption))
		set("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", aws.ToString(s.kmsKey))
		set("X-Amz-Storage-Class", string(s.class))
	}
	if lockMode, until := lockHeaders(mode.Lock); until != nil {
		set("X-Amz-Object-Lock-Mode", string(lockMode))
		set("X-Amz-Object-Lock-Retain-Until-Date", smithytime.FormatDateTime(*until))
	}
	return header
}

func (s *service) exists(ctx context.Context, at location) bool {
	_, err := s.head(ctx, at)
	return err == nil
}

func (s *service) Delete(ctx context.Context, path string) error {
	at := s.locate(path)
	if at.inTableBucket() {
		return remote.Failure("delete", path, errTableBucket)
	}
	_, err := request(ctx, s, at, s.client.DeleteObject, &sdk.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return remote.Failure("delete", path, err)
}

func ifNoneMatch(mode store.Mode) *string {
	if !mode.Replace {
		return new("*")
	}
	return nil
}

const crcHeader = "X-Amz-Checksum-Crc32c"

// addChecksum sets the one checksum header of an upload. It returns the CRC32C, if that is the algorithm.
func addChecksum(header http.Header, algorithm string, data []byte) (crc uint32) {
	switch algorithm {
	case checksumCRC32C:
		crc = remote.CRC32C(data)
		header.Set(crcHeader, base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc)))
	case checksumMD5:
		sum := md5.Sum(data)
		header.Set("Content-Md5", base64.StdEncoding.EncodeToString(sum[:]))
	}
	return crc
}

// wholeChecksum finds a checksum of the file's bytes. That of a file uploaded in
// parts is a checksum of the parts' checksums, unless the store says otherwise.
func (s *service) wholeChecksum(h http.Header) store.Checksum {
	etag, kind := version(new(h.Get("Etag"))), types.ChecksumType(h.Get("X-Amz-Checksum-Type"))
	if kind == types.ChecksumTypeFullObject || kind == "" && !strings.Contains(etag, "-") {
		for _, algorithm := range []string{checksumCRC32C, "crc32", "crc64nvme", "sha256"} {
			// A checksum of parts ends in "-<count>", and so does not decode.
			if sum, err := base64.StdEncoding.DecodeString(h.Get("X-Amz-Checksum-" + algorithm)); err == nil && len(sum) > 0 {
				return store.Checksum{Algorithm: algorithm, Sum: sum}
			}
		}
	}
	// Only Amazon says when an ETag is an MD5: one part, in an ordinary bucket, with no KMS or customer key.
	encryption := types.ServerSideEncryption(h.Get("X-Amz-Server-Side-Encryption"))
	if s.amazon && (encryption == "" || encryption == types.ServerSideEncryptionAes256) &&
		h.Get("X-Amz-Server-Side-Encryption-Customer-Algorithm") == "" &&
		!strings.HasPrefix(h.Get("X-Amz-Storage-Class"), "EXPRESS") {
		if sum, err := hex.DecodeString(etag); err == nil && len(sum) == md5.Size {
			return store.Checksum{Algorithm: checksumMD5, Sum: sum}
		}
	}
	return store.Checksum{}
}

func version(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
