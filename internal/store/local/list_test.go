package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/icemirror/icemirror/internal/store"
)

func TestAFolderWithMoreNamesThanFitInMemory(t *testing.T) {
	usual := namesInMemory
	namesInMemory = 300
	t.Cleanup(func() { namesInMemory = usual })

	folder := t.TempDir()
	var names []string
	for i := range 20 {
		// These sort on both sides of a slash, and of the end of a name.
		for _, form := range []string{"%d-folder/file", "%d-folder.file", "%d-folder0", "%d", "%d\x01"} {
			name := fmt.Sprintf(form, i)
			path := filepath.Join(folder, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(name), 0o600)); err != nil {
				t.Fatal(err)
			}
			names = append(names, name)
		}
	}
	if err := os.Symlink("1-folder/file", filepath.Join(folder, "10-link")); err != nil {
		t.Fatal(err)
	}
	names = append(names, "10-link")
	slices.Sort(names)

	for _, disk := range []store.Store{New(), Confined(folder)} {
		var want, got []store.Object
		for _, name := range names[1:] {
			object, err := disk.Stat(t.Context(), folder+"/"+name)
			if err != nil {
				t.Fatal(err)
			}
			want = append(want, object)
		}
		err := disk.List(t.Context(), folder, names[0], func(object store.Object) error {
			got = append(got, object)
			return nil
		})
		same := func(a, b store.Object) bool {
			return a.Path == b.Path && a.Size == b.Size && a.Modified.Equal(b.Modified) && a.Version == b.Version
		}
		if err != nil || !slices.EqualFunc(got, want, same) {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
}
