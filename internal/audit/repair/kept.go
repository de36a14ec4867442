package repair

import (
	"context"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

var errKept = fmt.Errorf("a failback kept it as the promoted table had it, and the source has no original; "+
	"if the current version needs it, drop the replica from its catalog without purging, "+
	"and `icemirror sync` writes its snapshot anew%.0w", errNotSame)

// isRewritten is false for a file that the promoted table's engines wrote.
func (r *repairer) isRewritten(path string, record ledger.Record) bool {
	made, _ := r.paths.Mapping.Rewritten(record.Source)
	return made == path
}

// ifKept names the way on for a file that a kept manifest list leads to. Its receipt may be from before
// the promotion, and name an original that the source has lost, and has done without since the failback.
func (r *repairer) ifKept(path string, err error) error {
	if !IsBeyondRepair(err) {
		return err
	}
	if kept, readErr := r.kept(); readErr != nil {
		return fmt.Errorf("find what a failback kept: %w", readErr)
	} else if kept[path] {
		return errKept
	}
	return err
}

// keptFiles are the manifests and position deletes below the manifest lists that a failback kept.
func (r *repairer) keptFiles(ctx context.Context) (map[string]bool, error) {
	var lists []string
	for record, err := range r.Ledger.Files() {
		if err != nil {
			return nil, err
		}
		if path := r.summary.Absolute(record.Path); record.Kind == state.ManifestList && !r.isRewritten(path, record) {
			lists = append(lists, path)
		}
	}
	kept := map[string]bool{}
	manifests, listErr := r.addChildren(ctx, kept, lists, replica.ManifestsIn)
	_, manifestErr := r.addChildren(ctx, kept, manifests, replica.PositionDeletesIn)
	return kept, errors.Join(listErr, manifestErr)
}

// addChildren returns those that are new to the set. A parent that is lost or damaged has none.
func (r *repairer) addChildren(
	ctx context.Context, set map[string]bool, parents []string, childrenIn func([]byte) ([]string, error),
) (added []string, _ error) {
	for _, parent := range parents {
		data, err := store.ReadAll(ctx, r.Store, parent)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrArchived) {
			continue
		} else if err != nil {
			return nil, err
		}
		record, _ := r.record(parent)
		if data, err = r.Keys.OpenListed(ctx, parent, record.File, data); err != nil && !errors.Is(err, encryption.ErrDamaged) {
			return nil, err
		}
		children, _ := childrenIn(data)
		for _, child := range children {
			if !set[child] {
				set[child] = true
				added = append(added, child)
			}
		}
	}
	return added, nil
}
