package jsonscan

import (
	"encoding/binary"
	"testing"
)

func TestEightBytesAreOrdinaryOnlyIfEachIs(t *testing.T) {
	for place := range 7 {
		for pair := range 1 << 16 {
			eight := []byte("a !#~[]z")
			eight[place], eight[place+1] = byte(pair), byte(pair>>8)
			if want := ordinary[eight[place]] && ordinary[eight[place+1]]; allOrdinary(binary.LittleEndian.Uint64(eight)) != want {
				t.Fatalf("%q: want %v", eight, want)
			}
		}
	}
}
