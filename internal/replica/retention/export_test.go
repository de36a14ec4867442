package retention

import "testing"

// SpillMarks keeps all but a hundred marks or so in a temporary file, until the test ends.
func SpillMarks(t *testing.T) {
	usual := marksMemory
	marksMemory = 16 << 10
	t.Cleanup(func() { marksMemory = usual })
}
