package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

// ErrOneVersion is a bucket in which a write or a delete destroys what was there.
var ErrOneVersion = errors.New("the bucket does not keep older versions of its files")

// CheckVersioning finds out whether the warehouse keeps versions now, by writing one file twice.
// The bucket's settings would take a right of their own, and not every store gives them.
func CheckVersioning(ctx context.Context, s store.Store, warehouse string) error {
	probe := uri.Join(warehouse, ledger.FolderName, "doctor", "versions")
	var first store.Version
	for round := range 2 {
		if err := s.Put(ctx, probe, []byte{byte(round)}, store.Replace); err != nil {
			return err
		}
		history, err := s.VersionsOf(ctx, probe)
		if errors.Is(err, store.ErrNoVersions) {
			return ErrOneVersion
		} else if err != nil {
			return err
		}
		isFirst := func(v store.Version) bool { return v.ID == first.ID && v.Readable() && !v.Current }
		if round == 0 {
			first, _ = history.Current()
		} else if !slices.ContainsFunc(history.Versions, isFirst) {
			return ErrOneVersion
		}
	}
	return nil
}

// Hider takes files out of sight in a bucket that has proved to keep their versions.
type Hider struct{ store store.Store }

// NewHider fails unless a delete in the warehouse destroys nothing.
func NewHider(ctx context.Context, s store.Store, warehouse string) (Hider, error) {
	if err := CheckVersioning(ctx, s, warehouse); err != nil {
		return Hider{}, fmt.Errorf("check that the bucket keeps versions: %w", err)
	}
	return Hider{s}, nil
}

// Hide leaves a file with no current version.
func (h Hider) Hide(ctx context.Context, path string) error { return h.store.Delete(ctx, path) }
