package retention

import "testing"

// SpillMarks keeps all but a few hundred marks in a temporary file, until the test ends.
func SpillMarks(t *testing.T) {
	usual := marksMemory
	marksMemory = 0
	t.Cleanup(func() { marksMemory = usual })
}
