package demo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/replicate"
	"github.com/icemirror/icemirror/verify"
)

func (d *demo) replicateAll(ctx context.Context) (Step, error) {
	results, err := d.sync(ctx)
	summary := fmt.Sprintf("Replicated them to %s: %s.", filepath.Join(d.folder, recoveryFolder), describeWork(results))
	return Step{Tables: results, Summary: summary}, err
}

func (d *demo) replicateChange(ctx context.Context) (Step, error) {
	results, err := d.sync(ctx)
	unchanged := 0
	for _, result := range results {
		if result.Status == replicate.Unchanged {
			unchanged++
		}
	}
	return Step{Tables: results, Summary: fmt.Sprintf("Replicated only the change: %s; %s untouched.",
		describeWork(results), english.Plural(unchanged, "table", ""))}, err
}

// sync does as `icemirror sync` would, and fails if any table does.
func (d *demo) sync(ctx context.Context) ([]replicate.Result, error) {
	replicator, err := replicate.Open(ctx, d.configFile(), replicate.Options{})
	if err != nil {
		return nil, err
	}
	results, err := replicator.Sync(ctx)
	for _, result := range results {
		if result.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", result.Table, result.Error))
		}
	}
	return results, errors.Join(err, replicator.Close())
}

func describeWork(results []replicate.Result) string {
	var copied, bytes, rewritten int64
	for _, result := range results {
		copied += result.FilesCopied
		bytes += result.BytesCopied
		rewritten += result.FilesRewritten
	}
	return fmt.Sprintf("%s copied (%s), %d rewritten with new paths",
		english.Plural(int(copied), "file", ""), humanize.IBytes(uint64(bytes)), rewritten)
}

func (d *demo) compare(ctx context.Context) (Step, error) {
	var rows int64
	var snapshots int
	for _, t := range shopTables {
		source, err := d.production.load(ctx, t)
		if err != nil {
			return Step{}, err
		}
		copied, err := d.recovery.load(ctx, t)
		if err != nil {
			return Step{}, err
		}
		current, err := sameRows(ctx, source, copied)
		if err != nil {
			return Step{}, fmt.Errorf("%s: %w", t.name, err)
		}
		rows += current
		snapshots += len(source.Snapshots())
	}
	return Step{Summary: fmt.Sprintf("Read the replicas with iceberg-go, from their own files alone: "+
		"the same %s rows as the source, and the same at all %d snapshots.",
		humanize.Comma(rows), snapshots)}, nil
}

// sameRows compares two tables at every snapshot, and returns how many rows they hold now.
func sameRows(ctx context.Context, source, replica *scan.Table) (rows int64, err error) {
	for _, id := range append(source.Snapshots(), scan.Current) {
		want, err := source.Digest(ctx, id)
		if err != nil {
			return 0, err
		}
		got, err := replica.Digest(ctx, id)
		if err != nil {
			return 0, err
		}
		if got != want {
			return 0, fmt.Errorf("the replica's %d rows differ from the source's %d at snapshot %d", got.Rows, want.Rows, id)
		}
		rows = got.Rows
	}
	return rows, nil
}

// verify does as `icemirror keygen` and `icemirror verify --level rows` would.
func (d *demo) verify(ctx context.Context) (Step, error) {
	if _, err := report.GenerateKey(filepath.Join(d.root, keyName)); err != nil {
		return Step{}, err
	}
	files, err := d.verifyRows(ctx)
	return Step{Summary: fmt.Sprintf("Checked %s against their receipts and the source.", english.Plural(int(files), "file", ""))}, err
}

func (d *demo) verifyAgain(ctx context.Context) (Step, error) {
	files, err := d.verifyRows(ctx)
	return Step{Summary: fmt.Sprintf("Checked %s and every row again, and signed a report that is chained to those before it.",
		english.Plural(int(files), "file", ""))}, err
}

func (d *demo) verifyRows(ctx context.Context) (files int64, err error) {
	result, err := verify.Run(ctx, d.configFile(), verify.Options{Level: verify.Rows, ReportDir: filepath.Join(d.root, reportsFolder)})
	if err != nil {
		return 0, err
	}
	if result.Verdict != verify.Pass {
		return 0, fmt.Errorf("%s See %s", result.Summary, result.Page)
	}
	for _, table := range result.Tables {
		files += table.FilesHashed
	}
	d.report = filepath.Join(d.folder, reportsFolder, filepath.Base(result.Page))
	return files, nil
}
