// Package repair puts a replica's lost and damaged files back, from the store's older versions or from the source.
// It writes only bytes that have the digest on the file's receipt, or that a Rewind's time vouches for.
package repair

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/audit/check"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/internal/store/transfer"
	"github.com/icemirror/icemirror/state"
)

const (
	// Files are rewritten in memory, so few at a time.
	rewritesAtOnce = 2
	recordTimeout  = 10 * time.Second
)

var (
	// ErrPromoted means that the table has writers of its own, and is not icemirror's to change.
	ErrPromoted = errors.New("the table was promoted, and repair never touches a primary")

	errNoReceipt = errors.New("no receipt says what its bytes should be")
	errNotSame   = errors.New("what the source gives now does not have the digest on the receipt, so nothing was written")
)

// Job is one replica's repair.
type Job struct {
	Store  store.Store
	Ledger *ledger.Ledger
	Source scope.Access
	Lane   *transfer.Lane
	// Keys are the destination's. A file has the key of its original, so Files needs no others.
	Keys *keyring.Keyring
	// Limits are the destination catalog's, to which metadata files were made to fit.
	Limits catalog.Limits
	Views  replica.Views
	// DryRun finds out whether the source still gives the right bytes, and writes nothing.
	DryRun bool
}

// Outcome is what became of one file. Err is nil if it was put back.
type Outcome struct {
	Path string
	File state.File
	// From says where the bytes came from.
	From string
	Err  error
}

type repairer struct {
	Job
	summary ledger.Summary
	table   *scope.Table
	paths   replica.Paths
	// kept reads keptFiles once, and only if a repair fails.
	kept func() (map[string]bool, error)
}

// Mends reports whether a finding is of a kind that the right bytes put right.
func Mends(kind check.Kind) bool {
	return kind == check.Lost || kind == check.Archived || kind == check.WrongSize || kind == check.WrongBytes
}

// IsBeyondRepair reports whether an outcome's error is proof that the source cannot give the file any more.
func IsBeyondRepair(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, transfer.ErrSourceMissing) ||
		errors.Is(err, errNotSame) || errors.Is(err, errNoReceipt)
}

// Files puts files back, and appends a receipt for those that it could.
func Files(ctx context.Context, job Job, paths []string) ([]Outcome, error) {
	if err := job.Ledger.Refresh(ctx); err != nil {
		return nil, err
	}
	summary := job.Ledger.Summary()
	switch {
	case summary.Promoted != nil:
		return nil, ErrPromoted
	case summary.Origin == nil:
		return nil, errors.New("the replica has no receipts; " +
			"if the bucket keeps versions, `icemirror verify --repair --as-of TIME` puts them back; " +
			"to copy the table anew, drop it from the destination catalog without purging, and run `icemirror sync`")
	}
	job.Keys = cmp.Or(job.Keys, keyring.New(keyring.Side{}))
	r := &repairer{Job: job, summary: summary, table: job.Source.Table(summary.Homes...)}
	r.paths = replica.PathsOf(job.Ledger, summary, summary.Doubted)
	r.kept = sync.OnceValues(func() (map[string]bool, error) { return r.keptFiles(ctx) })

	outcomes := make([]Outcome, len(paths))
	var copies, rewrites errgroup.Group
	copies.SetLimit(job.Lane.Width())
	rewrites.SetLimit(rewritesAtOnce)
	for i, path := range paths {
		record, err := r.record(path)
		outcomes[i] = Outcome{Path: path, File: record.File, From: record.Source, Err: err}
		if err != nil {
			continue
		}
		group, mend := &rewrites, r.rewriteAgain
		if record.Kind == state.Data {
			group, mend = &copies, r.copyAgain
		}
		group.Go(func() error {
			outcomes[i].Err = mend(ctx, path, record)
			return nil
		})
	}
	_, _ = copies.Wait(), rewrites.Wait()
	return outcomes, r.note(ctx, outcomes)
}

func (r *repairer) record(path string) (ledger.Record, error) {
	record, found, err := r.Ledger.File(r.summary.Relative(path))
	if err == nil && !found {
		err = errNoReceipt
	}
	return record, err
}

func (r *repairer) copyAgain(ctx context.Context, path string, record ledger.Record) error {
	from, actual, err := r.table.Locate(record.Source)
	if err != nil {
		return err
	}
	want := record.SHA256
	// A store's checksum cannot guard a copy, so it first vouches for a SHA-256 that can.
	if want == "" || r.DryRun {
		if want, err = r.prove(ctx, from, actual, record.File); errors.Is(err, errNotSame) {
			return err
		} else if err != nil {
			return fmt.Errorf("at the source: %w", err)
		}
	}
	return r.copyBack(ctx, from, actual, path, record.Size, want)
}

// prove returns a file's SHA-256 if it has the digest on a receipt, and otherwise errNotSame.
func (j Job) prove(ctx context.Context, from store.Store, path string, file state.File) (string, error) {
	digest, err := check.NewDigest(file)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	if _, err := j.Lane.Download(ctx, from, path, io.MultiWriter(digest, sum)); err != nil {
		return "", err
	}
	if !digest.Matches() {
		return "", errNotSame
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (j Job) copyBack(ctx context.Context, from store.Store, source, path string, size int64, sum string) error {
	if j.DryRun {
		return nil
	}
	_, err := j.Lane.Copy(ctx, transfer.Job{
		From: from, Source: source, To: j.Store, Destination: path, SizeHint: size, Mode: store.Replace, WantSHA256: sum,
	})
	return err
}

func (r *repairer) rewriteAgain(ctx context.Context, path string, record ledger.Record) error {
	data, err := r.remake(ctx, path, record)
	if err == nil && !matches(data, record) {
		err = errNotSame
	}
	if err != nil || r.DryRun {
		return r.ifKept(path, err)
	}
	_, err = r.Lane.Write(ctx, r.Store, path, bytes.NewReader(data), int64(len(data)), store.Replace)
	return err
}

func matches(data []byte, record ledger.Record) bool { return store.SHA256(data) == record.SHA256 }

// note records what was written, even if the run has been interrupted since.
func (r *repairer) note(ctx context.Context, outcomes []Outcome) error {
	receipt := state.Receipt{Kind: state.Repair}
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			receipt.Files = append(receipt.Files, outcome.File)
		}
	}
	if r.DryRun || len(receipt.Files) == 0 {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
		defer cancel()
	}
	return r.Ledger.Append(ctx, receipt, func(now ledger.Summary) error {
		if now.Promoted != nil {
			return ErrPromoted
		}
		// The receipt would list again what a prune is deleting.
		for _, file := range receipt.Files {
			if _, err := r.record(now.Absolute(file.Path)); err != nil {
				return fmt.Errorf("%s was pruned meanwhile, so the repair is not on record: %w", file.Path, err)
			}
		}
		return nil
	})
}
