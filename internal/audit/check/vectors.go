package check

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/icemirror/icemirror/internal/iceberg/inflate"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

// A Puffin file ends with its footer's JSON, that text's length, flags, and the magic that it also starts with.
const (
	puffinMagic = "PFA1"
	puffinTail  = 12
	footerIsLZ4 = 1
)

// vector is a blob in a Puffin footer.
type vector struct {
	length int64
	target key
}

// footer returns the footer's JSON and where it starts, which is after all blobs. A bare vector has none.
func footer(in *content) (text io.Reader, start int64, err error) {
	file := in.section()
	var head [len(puffinMagic)]byte
	var tail [puffinTail]byte
	if _, err := file.ReadAt(head[:], 0); err != nil || string(head[:]) != puffinMagic {
		return nil, in.size, err
	}
	_, err = file.ReadAt(tail[:], in.size-puffinTail)
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if start = in.size - puffinTail - length; err != nil || string(tail[8:]) != puffinMagic || start < 0 {
		return nil, 0, errors.New("it does not end with a Puffin footer")
	}
	if err := limit.PuffinFooter.Check(length); err != nil {
		return nil, 0, err
	}
	payload := make([]byte, length)
	if _, err := file.ReadAt(payload, start); err != nil {
		return nil, 0, err
	}
	if tail[4]&footerIsLZ4 != 0 {
		if payload, err = inflate.Within(limit.PuffinFooter, inflate.LZ4Frame, nil, payload); err != nil {
			return nil, 0, fmt.Errorf("its Puffin footer: %w", err)
		}
	}
	return bytes.NewReader(payload), start, nil
}

// readVectors returns the deletion vectors by offset. Target identifies the data file that one names.
func readVectors(in *content, target func(path string) key) (map[int64]vector, error) {
	text, _, err := footer(in)
	if text == nil {
		return nil, err
	}
	var payload struct {
		Blobs []struct {
			Offset     int64 `json:"offset"`
			Length     int64 `json:"length"`
			Properties struct {
				Referenced string `json:"referenced-data-file"`
			} `json:"properties"`
		} `json:"blobs"`
	}
	if err := json.NewDecoder(text).Decode(&payload); err != nil {
		return nil, fmt.Errorf("its Puffin footer: %w", err)
	}
	vectors := map[int64]vector{}
	for _, blob := range payload.Blobs {
		if named := blob.Properties.Referenced; named != "" {
			vectors[blob.Offset] = vector{blob.Length, target(named)}
		} else {
			vectors[blob.Offset] = vector{length: blob.Length}
		}
	}
	return vectors, nil
}

// sameVectors compares all that comes before the footers.
func sameVectors(original, replica *content) (bool, error) {
	was, wasErr := blobsDigest(original)
	is, isErr := blobsDigest(replica)
	return bytes.Equal(was, is), errors.Join(wasErr, isErr)
}

func blobsDigest(in *content) ([]byte, error) {
	_, end, err := footer(in)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	_, err = io.CopyBuffer(sum, io.LimitReader(in.section(), end), make([]byte, min(end+1, pieceSize)))
	return sum.Sum(nil), err
}
