package retry_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/pulse"
	"github.com/icemirror/icemirror/internal/store/retry"
)

// slowDisk takes 20 seconds for each lot of names, and counts its listings.
type slowDisk struct {
	store.Store
	listings int
}

func (s *slowDisk) List(ctx context.Context, folder, after string, visit func(store.Object) error) error {
	s.listings++
	return s.Store.List(pulse.Listen(ctx, func() {
		time.Sleep(20 * time.Second)
		pulse.Beat(ctx)
	}), folder, after, visit)
}

func TestAFolderThatTakesLongToReadIsListedOnce(t *testing.T) {
	const files = 2100
	folder := t.TempDir()
	for i := range files {
		must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), nil, 0o600))
	}
	synctest.Test(t, func(t *testing.T) {
		disk, began := &slowDisk{Store: local.New()}, time.Now()
		paths, err := store.Paths(t.Context(), retry.Wrap(disk, retry.Policy{}), folder, "")
		if took := time.Since(began); err != nil || len(paths) != files || disk.listings != 1 || took < time.Minute {
			t.Errorf("got %d files in %d listings and %s, and %v", len(paths), disk.listings, took, err)
		}
	})
}
