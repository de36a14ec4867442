package repair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
)

// rewindShared takes back what lies in the warehouse's own folder. It leaves other configs' cuts and sound registrations.
func (r *rewinder) rewindShared(ctx context.Context) error {
	// The registrations that lead to later replicas' receipts go last, so that a second run still finds those.
	if err := r.setAsideLaterReplicas(ctx); err != nil {
		return err
	}
	record := func(changes Changes, err error) error {
		r.result.Shared.add(changes)
		return err
	}
	err := errors.Join(
		record(r.rewindFolder(ctx, r.sharedFolder("replicas"), r.isOurRegistration)),
		record(r.mendOthersRegistrations(ctx)),
		record(r.rewindFolder(ctx, r.sharedFolder("groups"), r.isOurCut)),
	)
	if !r.Whole {
		onlyPutBack := func(ctx context.Context, history store.History) (change, error) {
			return r.putBack(ctx, history, everything)
		}
		return errors.Join(err, record(r.changeEach(ctx, r.sharedFolder("reports"), onlyPutBack)))
	}
	return errors.Join(err,
		record(r.rewindFolder(ctx, r.sharedFolder("reports"), everything)),
		record(r.rewindFolder(ctx, r.sharedFolder("watch"), everything)),
		record(r.rewindFolder(ctx, r.sharedFolder(lock.RecordsFolder), everything)),
	)
}

// setAsideLaterReplicas hides the receipts of replicas that were begun after the time, which a pass would otherwise believe.
func (r *rewinder) setAsideLaterReplicas(ctx context.Context) error {
	var mu sync.Mutex
	_, err := r.changeEach(ctx, r.sharedFolder("replicas"), func(ctx context.Context, history store.History) (change, error) {
		for _, version := range r.laterVersions(history) {
			entry, sound, err := r.readRegistration(ctx, oneVersion{r.Destination.Store, version.ID}, history.Path)
			if err != nil {
				return unchanged, err
			}
			isLater := r.result.Replicas[entry.Receipts] == nil
			if sound && isLater && r.isWanted(entry) && r.Destination.CheckRegistered(entry.Receipts) == nil {
				mu.Lock()
				r.later[entry.Receipts] = entry.Table
				mu.Unlock()
				break
			}
		}
		return unchanged, nil
	})
	if err != nil {
		return err
	}
	for _, folder := range slices.Sorted(maps.Keys(r.later)) {
		// A forged registration may name any folder, so one that had receipts then is someone else's.
		if then, err := store.Paths(ctx, r.past, folder, ""); err != nil {
			return err
		} else if len(then) > 0 || uri.Base(folder) != ledger.FolderName {
			continue
		}
		receipts, err := r.laterReceipts(ctx, r.Destination.Ledger(folder))
		if err != nil {
			return err
		}
		changes, err := r.rewindFolder(ctx, folder, everything)
		if err != nil {
			return fmt.Errorf("set aside %s: %w", folder, err)
		}
		r.result.Shared.add(changes)
		r.result.Later = append(r.result.Later, LaterReplica{Table: r.later[folder], Note: describeVersions(receipts)})
	}
	return nil
}

// mendOthersRegistrations puts back those that have been overwritten and that are of replicas which are not wanted.
// A damaged registration could be any table's, so one that stayed would fail every command.
func (r *rewinder) mendOthersRegistrations(ctx context.Context) (Changes, error) {
	isOthers := func(ctx context.Context, s store.Store, path string) (bool, error) {
		ours, err := r.isOurRegistration(ctx, s, path)
		return !ours && err == nil, err
	}
	return r.changeEach(ctx, r.sharedFolder("replicas"), func(ctx context.Context, history store.History) (change, error) {
		if _, exists := history.Current(); !exists {
			return unchanged, nil
		}
		return r.putBack(ctx, history, isOthers)
	})
}

func (r *rewinder) readRegistration(ctx context.Context, s store.Store, path string) (entry ledger.Registration, sound bool, _ error) {
	data, err := readUnlessSpoiled(ctx, s, path)
	if err != nil || json.Unmarshal(data, &entry) != nil {
		return entry, false, err
	}
	wantPath, want := r.Destination.Registry().Encode(entry)
	return entry, path == wantPath && string(data) == string(want), nil
}

// isOurRegistration also takes in those that are nobody's, and those that lay claim to one of our folders or names.
func (r *rewinder) isOurRegistration(ctx context.Context, s store.Store, path string) (bool, error) {
	entry, sound, err := r.readRegistration(ctx, s, path)
	if err != nil {
		return false, err
	}
	source, _, _ := replica.OwnsRegistration(r.Tables, entry)
	nobodys := !sound || source.Table == "" || r.Destination.CheckRegistered(entry.Receipts) != nil
	return nobodys || r.isWanted(entry) || r.result.Replicas[entry.Receipts] != nil || r.names[entry.Table], nil
}

func (r *rewinder) isOurCut(ctx context.Context, s store.Store, path string) (bool, error) {
	data, err := readUnlessSpoiled(ctx, s, path)
	if err != nil {
		return false, err
	}
	var cut replica.Cut
	nobodys := json.Unmarshal(data, &cut) != nil || !cut.BelongsAt(path)
	return nobodys || slices.ContainsFunc(cut.Members, func(member replica.CutMember) bool {
		return r.result.Replicas[member.Receipts] != nil || r.later[member.Receipts] != ""
	}), nil
}

// largestRecord is far above any registration or cut.
const largestRecord = 64 << 20

// readUnlessSpoiled gives no bytes for a record that someone has made unreadable, or too large to be one.
func readUnlessSpoiled(ctx context.Context, s store.Store, path string) ([]byte, error) {
	body, _, err := s.Open(ctx, path, 0, largestRecord)
	if errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrArchived) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}
