// Package manual_test holds the README and the pages under docs/ to the code.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../../..")

// codeBlock captures a fenced block's language and its text.
var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	must(t, err)
	return string(text)
}

// files lists the repository's files that have one of these extensions, apart from what builds and tools leave.
func files(t *testing.T, extensions ...string) (names []string) {
	t.Helper()
	ignored := []string{".git", ".mypy_cache", ".ruff_cache", "bin", "dist", "icemirror", "icemirror-demo"}
	must(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(ignored, name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains(extensions, path.Ext(name)):
			names = append(names, name)
		}
		return nil
	}))
	if len(names) == 0 {
		t.Fatalf("found no file that ends in %q", extensions)
	}
	return names
}

func TestUsersPagesAreShort(t *testing.T) {
	const most = 14_000
	words := len(strings.Fields(read(t, "README.md")))
	for _, page := range files(t, ".md") {
		if folder := path.Dir(page); folder == "docs" || folder == "docs/guides" {
			words += len(strings.Fields(read(t, page)))
		}
	}
	if words > most {
		t.Errorf("the README and the pages outside reference/ and dev/ have %d words, and may have %d", words, most)
	}
}
