package check

import "testing"

// ReadDeletesInPieces treats every delete file as one too large for memory, until the test ends.
func ReadDeletesInPieces(t *testing.T) {
	usual := wholeDeletes
	wholeDeletes = 0
	t.Cleanup(func() { wholeDeletes = usual })
}

// SpillFiles keeps all but a few hundred files in a temporary file, until the test ends.
func SpillFiles(t *testing.T) {
	usual := fileSetMemory
	fileSetMemory = 32 << 10
	t.Cleanup(func() { fileSetMemory = usual })
}

// ShortenQueue has entries checked after each few manifests, until the test ends.
func ShortenQueue(t *testing.T) {
	usual := longestQueue
	longestQueue = 1
	t.Cleanup(func() { longestQueue = usual })
}
