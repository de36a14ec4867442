package remote

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestJoinedCRCsAreTheWholeFiles(t *testing.T) {
	data := make([]byte, 1<<20+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{1000, 1 << 19, 1 << 20, len(data)} {
		var parts Parts[PartCRC]
		for index, part := range slices.Collect(slices.Chunk(data, size)) {
			parts.Set(index, PartCRC{Sum: CRC32C(part), Length: len(part)})
		}
		joined := JoinCRCs(&parts)
		whole := joined.NewHash()
		whole.Write(data)
		if want := whole.Sum(nil); !bytes.Equal(joined.Sum, want) {
			t.Errorf("parts of %d bytes give %x, want %x", size, joined.Sum, want)
		}
	}
}
