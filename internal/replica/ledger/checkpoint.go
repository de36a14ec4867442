package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	// CheckpointsFolder holds one folder of parts for each checkpoint, beside the receipts.
	CheckpointsFolder = "checkpoints"
	partEntries       = 20_000
	// A checkpoint writes every file's record, so large replicas get one less often.
	minReceiptsPerCheckpoint = 200
	filesPerReceipt          = 100
)

var errOvertaken = errors.New("another process has written a checkpoint meanwhile")

// part is one file of a checkpoint. Its format is that of the receipt that names it.
type part struct {
	Files    []Record      `json:"files,omitempty"`
	Points   []state.Point `json:"points,omitempty"`
	ToDelete []Record      `json:"doomed,omitempty"`
	// Summary is in the last part.
	Summary *Summary `json:"summary,omitempty"`
}

// CheckpointFolder is where the parts of the checkpoint through a receipt are.
func (l *Ledger) CheckpointFolder(through int64) string {
	return uri.Join(l.folder, CheckpointsFolder, fmt.Sprintf("%012d", through))
}

func (l *Ledger) partPath(through int64, digest string) string {
	return uri.Join(l.CheckpointFolder(through), digest+".json")
}

// CheckpointDue reports whether enough receipts have piled up to fold them.
func (s Summary) CheckpointDue() bool {
	return s.Head-s.LastCheckpoint >= max(minReceiptsPerCheckpoint, s.Files/filesPerReceipt)
}

// Checkpoint folds all receipts so far. It deletes none.
func (l *Ledger) Checkpoint(ctx context.Context) error {
	receipt, err := l.writeParts(ctx)
	if err != nil {
		return fmt.Errorf("write a checkpoint: %w", err)
	}
	err = l.Append(ctx, receipt, func(now Summary) error {
		// A prune may already have deleted our parts, and the receipts that follow them.
		if now.LastCheckpoint > receipt.Through {
			return errOvertaken
		}
		return nil
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

func (l *Ledger) writeParts(ctx context.Context) (state.Receipt, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	summary := l.Summary()
	receipt := state.Receipt{Kind: state.Checkpoint, Through: summary.Head}
	write := func(p part) error {
		data, err := json.Marshal(p)
		if err != nil {
			return err
		}
		digest := store.SHA256(data)
		receipt.Parts = append(receipt.Parts, digest)
		return store.Ensure(ctx, l.store, l.partPath(summary.Head, digest), data)
	}
	files, err := inChunks(l.Files(), func(chunk []Record) error { return write(part{Files: chunk}) })
	if err != nil {
		return receipt, err
	}
	// What the index has lost must not be lost to the receipts too.
	if files != summary.Files {
		return receipt, errors.Join(ErrIndexLost, l.clear())
	}
	points := scan[state.Point](l, pointsBucket)
	if _, err := inChunks(points, func(chunk []state.Point) error { return write(part{Points: chunk}) }); err != nil {
		return receipt, err
	}
	if _, err := inChunks(l.FilesToDelete(), func(chunk []Record) error { return write(part{ToDelete: chunk}) }); err != nil {
		return receipt, err
	}
	err = write(part{Summary: &summary})
	return receipt, err
}

func inChunks[T any](values iter.Seq2[T, error], visit func([]T) error) (count int64, err error) {
	var chunk []T
	for value, err := range values {
		if err == nil && len(chunk) == partEntries {
			err, chunk = visit(chunk), chunk[:0]
		}
		if err != nil {
			return count, err
		}
		chunk = append(chunk, value)
		count++
	}
	if len(chunk) > 0 {
		err = visit(chunk)
	}
	return count, err
}

func (l *Ledger) newestCheckpointFolder(ctx context.Context) (int64, error) {
	names, err := l.store.Folders(ctx, uri.Join(l.folder, CheckpointsFolder))
	for _, name := range slices.Backward(names) {
		if through, err := strconv.ParseInt(name, 10, 64); err == nil {
			return through, nil
		}
	}
	return 0, err
}

// loadCheckpoint fills an empty index from the checkpoint that the given receipt names, if any.
func (l *Ledger) loadCheckpoint(ctx context.Context, last int64) error {
	receipt, err := l.Receipt(ctx, last)
	if err != nil || receipt.LastCheckpoint == 0 {
		return err
	}
	number := receipt.LastCheckpoint
	if receipt, err = l.Receipt(ctx, number); errors.Is(err, store.ErrNotFound) {
		return l.missing(number)
	} else if err != nil {
		return err
	}
	var summary Summary
	for _, digest := range receipt.Parts {
		p, err := l.readPart(ctx, receipt.Through, digest)
		if err != nil {
			return err
		}
		if summary, err = l.edit("", p.load); err != nil {
			return err
		}
	}
	l.summary.Store(&summary)
	return nil
}

func (l *Ledger) readPart(ctx context.Context, through int64, digest string) (p part, err error) {
	path := l.partPath(through, digest)
	data, err := store.ReadAll(ctx, l.store, path)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return p, err
	}
	if store.SHA256(data) != digest {
		return p, &FileError{path, fmt.Errorf("%w: it is missing, or does not match the digest in its name", state.ErrDamaged)}
	}
	return p, json.Unmarshal(data, &p)
}

func (p part) load(t *tables) (err error) {
	for _, record := range p.Files {
		err = errors.Join(err, t.add(record))
	}
	for _, point := range p.Points {
		err = errors.Join(err, put(t.points, point.Metadata, point))
	}
	for _, record := range p.ToDelete {
		err = errors.Join(err, put(t.toDelete, record.Path, record))
	}
	if p.Summary != nil {
		// The index may have been emptied between two parts.
		if t.summary.Files != p.Summary.Files {
			return ErrIndexLost
		}
		t.summary = *p.Summary
	}
	return err
}
