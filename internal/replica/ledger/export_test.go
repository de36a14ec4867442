package ledger

import "testing"

// SortEveryRebuild treats every replica as a large one, until the test ends.
func SortEveryRebuild(t *testing.T) {
	usual := sortAbove
	sortAbove = 0
	t.Cleanup(func() { sortAbove = usual })
}
