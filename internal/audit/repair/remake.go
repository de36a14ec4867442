package repair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/encryption"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

// longestLog is as far back as a replica's metadata log goes.
const longestLog = 10

// remake rewrites a source file again. What it says of its children comes from their receipts.
func (r *repairer) remake(ctx context.Context, path string, record ledger.Record) ([]byte, error) {
	if record.Kind == state.Metadata {
		return r.metadata(ctx, path, record)
	}
	if !r.isRewritten(path, record) {
		return nil, errKept
	}
	original, err := store.ReadAll(ctx, r.table, record.Source)
	if err != nil {
		return nil, fmt.Errorf("at the source: %w", err)
	}
	key, err := r.Keys.KeyIn(ctx, record.Layout)
	if err != nil {
		return nil, err
	}
	if original, err = encryption.Decrypt(original, key); err != nil {
		return nil, fmt.Errorf("the source's %s: %w%.0w", record.Source, err, errNotSame)
	}
	plain, err := r.rewrite(record.Kind, original)
	if err != nil {
		return nil, err
	}
	return encryption.Encrypt(plain, key)
}

func (r *repairer) rewrite(kind state.FileKind, original []byte) ([]byte, error) {
	switch kind {
	case state.ManifestList:
		return r.list(original)
	case state.Manifest:
		return r.manifest(original)
	}
	var out bytes.Buffer
	_, err := rewrite.Deletes(&out, bytes.NewReader(original), int64(len(original)), kindOf(original), r.paths)
	return out.Bytes(), err
}

// kindOf goes by the content, since a receipt gives only the format that was written.
func kindOf(deletes []byte) rewrite.Kind {
	byMagic := map[string]rewrite.Kind{"PAR1": rewrite.ParquetDeletes, "Obj\x01": rewrite.AvroDeletes, "ORC": rewrite.ORCDeletes}
	for magic, kind := range byMagic {
		if bytes.HasPrefix(deletes, []byte(magic)) {
			return kind
		}
	}
	return rewrite.DeletionVectors
}

func (r *repairer) child(recorded string) (ledger.Record, error) {
	path, err := r.paths.Rewritten(recorded)
	if err != nil {
		return ledger.Record{}, err
	}
	record, err := r.record(path)
	if err != nil {
		return record, fmt.Errorf("it names %s: %w", path, err)
	}
	return record, nil
}

func (r *repairer) list(original []byte) ([]byte, error) {
	list, err := rewrite.ManifestList(original, r.paths)
	if err != nil {
		return nil, err
	}
	lengths := map[string]int64{}
	for _, manifest := range list.Manifests {
		record, err := r.child(manifest.Path)
		if err != nil {
			return nil, err
		}
		lengths[manifest.Path] = record.Size
	}
	return list.Bytes(lengths)
}

func (r *repairer) manifest(original []byte) ([]byte, error) {
	entries, err := rewrite.Manifest(original, r.paths)
	if err != nil {
		return nil, err
	}
	layouts := map[string]rewrite.DeleteFile{}
	for _, file := range entries.Live {
		if file.Kind == rewrite.Copy {
			continue
		}
		record, err := r.child(file.Path)
		if err != nil {
			return nil, err
		}
		var layout rewrite.DeleteFile
		if err := json.Unmarshal(record.Layout, &layout); err != nil {
			return nil, fmt.Errorf("the receipt of %s: %w", record.Path, err)
		}
		layouts[file.Path] = layout
	}
	return entries.Bytes(layouts)
}

func (r *repairer) metadata(ctx context.Context, path string, record ledger.Record) ([]byte, error) {
	point, found, err := r.Ledger.Point(path)
	if !found || point.Source.Metadata == "" {
		return nil, errors.Join(err, errNoReceipt)
	}
	source, err := replica.ReadFile(ctx, r.Source.Store, r.Source.Resolve(point.Source.Metadata))
	if err != nil {
		return nil, fmt.Errorf("at the source: %w", err)
	}
	recent, err := r.publishedBefore(ctx, point, record.Receipt)
	if err != nil {
		return nil, err
	}
	shape := replica.Shape{History: time.Duration(point.History.LimitSeconds) * time.Second, Limits: r.Limits}
	leftOut := source.LeftOut(point.Source.Observed, shape)
	keys, err := r.metadataKeys(ctx, source, record, slices.Concat(leftOut, point.History.Broken))
	if err != nil {
		return nil, err
	}
	lost, err := r.lostStatistics(source, slices.Concat(leftOut, point.History.Broken))
	if err != nil {
		return nil, err
	}
	// Nothing says how many of them had been pruned by then.
	for pruned := range len(recent) + 1 {
		// Nor what kind of catalog the source had.
		for _, currentOnly := range []bool{false, true} {
			data, err := source.Rewrite(replica.Target{
				Folder: r.summary.Origin.Folder, Receipts: r.Ledger.Folder(), Paths: r.paths, Recent: recent[pruned:], Limits: r.Limits,
				FromCurrentOnly: currentOnly, LostStatistics: lost, Keys: keys,
			}, point, leftOut)
			if err == nil {
				data, err = r.withViewDefaults(source, data, record)
			}
			if err != nil || matches(data, record) {
				return data, err
			}
		}
	}
	return nil, errNotSame
}

// lostStatistics returns the files that no receipt lists, although their snapshots were wanted.
func (r *repairer) lostStatistics(source replica.Document, omitted []int64) (map[string]bool, error) {
	lost := map[string]bool{}
	for _, file := range slices.Concat(source.Statistics, source.PartitionStats) {
		path, err := r.paths.Copied(file.Path)
		if err != nil {
			return nil, err
		}
		_, listed, err := r.Ledger.File(r.summary.Relative(path))
		if err != nil {
			return nil, err
		}
		if !listed && !slices.Contains(omitted, file.SnapshotID) {
			lost[file.Path] = true
		}
	}
	return lost, nil
}

func (r *repairer) metadataKeys(ctx context.Context, source replica.Document, record ledger.Record, omit []int64) (keyring.Keys, error) {
	transfer, err := keyring.RepeatTransfer(ctx, source.Table, r.Keys, keyring.WrappingIn(record.Layout))
	if err != nil {
		return keyring.Keys{}, err
	}
	return transfer.Keys(omit, func(list string) (int64, error) {
		child, err := r.child(list)
		return child.Size, err
	})
}

// publishedBefore reads receipts, because the index forgets the versions that are pruned.
func (r *repairer) publishedBefore(ctx context.Context, point state.Point, number int64) (recent []ledger.Version, err error) {
	for below := point.Version; number > 0 && below > max(point.Version-longestLog, 0); number-- {
		receipt, err := r.Ledger.Receipt(ctx, number)
		if errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		if receipt.Kind == state.Publish && receipt.Point.Version < below {
			below = receipt.Point.Version
			recent = append(recent, ledger.Version{Metadata: receipt.Point.Metadata, Committed: receipt.Point.Source.Committed})
		}
	}
	slices.Reverse(recent)
	return recent, nil
}
