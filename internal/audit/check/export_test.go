package check

import "testing"

// ReadDeletesInPieces treats every delete file as one too large for memory, until the test ends.
func ReadDeletesInPieces(t *testing.T) {
	usual := wholeDeletes
	wholeDeletes = 0
	t.Cleanup(func() { wholeDeletes = usual })
}

// SpillFiles keeps all but a hundred files or so in a temporary file, until the test ends.
func SpillFiles(t *testing.T) {
	usual := fileSetMemory
	fileSetMemory = 0
	t.Cleanup(func() { fileSetMemory = usual })
}
