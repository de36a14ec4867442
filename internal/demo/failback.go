package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/failback"
)

func (d *demo) failBack(ctx context.Context) (Step, error) {
	if err := os.Rename(filepath.Join(d.root, outageFolder), filepath.Join(d.root, productionFolder)); err != nil {
		return Step{}, err
	}
	copied, stranded, err := d.bringHome(ctx, failback.Options{})
	if err != nil {
		return Step{}, err
	}
	step := Step{Summary: fmt.Sprintf("Brought production back, and copied the %s that it lacked.", copied)}
	for _, kept := range stranded {
		rows, err := d.strandedRows(ctx, kept.Table)
		if err != nil {
			return Step{}, err
		}
		step.Notes = append(step.Notes, fmt.Sprintf("The %d orders that never left are kept in %s.", rows, kept.Table))
	}
	return step, nil
}

// strandedRows is how many rows a stranded table's last commit added.
func (d *demo) strandedRows(ctx context.Context, text string) (int64, error) {
	name, err := catalog.ParseName(text)
	if err != nil {
		return 0, err
	}
	table, err := scan.Load(ctx, d.production.store, d.production.catalog, name)
	if err != nil {
		return 0, err
	}
	snapshots := table.Snapshots()
	before, err := table.Digest(ctx, snapshots[len(snapshots)-2])
	if err != nil {
		return 0, err
	}
	after, err := table.Digest(ctx, scan.Current)
	return after.Rows - before.Rows, err
}

func (d *demo) finishFailback(ctx context.Context) (Step, error) {
	copied, _, err := d.bringHome(ctx, failback.Options{Finish: true})
	return Step{Summary: fmt.Sprintf("Made production the primary again, with %s left to copy.", copied)}, err
}

// bringHome does as `icemirror failback` would, and says in words how many files that copied.
func (d *demo) bringHome(ctx context.Context, options failback.Options) (copied string, stranded []recovery.Stranded, err error) {
	files := 0
	results, err := operate(ctx, d, func(link *app.Link) app.Command[*failback.Result] { return link.Failback(options) })
	for _, result := range results {
		files += int(result.FilesCopied)
		stranded = append(stranded, result.Stranded...)
	}
	return english.Plural(files, "file", ""), stranded, err
}

func (d *demo) resume(ctx context.Context) (Step, error) {
	if err := d.append(ctx, d.production, orders, ordersPerDay); err != nil {
		return Step{}, err
	}
	results, err := d.sync(ctx)
	summary := fmt.Sprintf("Added %s orders in production, and replicated only those: %s.",
		humanize.Comma(ordersPerDay), describeWork(results))
	return Step{Tables: results, Summary: summary}, err
}
