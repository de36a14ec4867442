// Package spilltest damages the temporary files of package spill.
package spilltest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Eraser returns a function that empties the files which this process makes from now on, until the test ends.
func Eraser(t *testing.T) (erase func()) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives an unlinked file a name")
	}
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	return func() {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, filepath.Join(folder, "icemirror-spill-")) {
				if err := os.Truncate(descriptor, 0); err != nil {
					t.Error(err)
				}
			}
		}
	}
}
