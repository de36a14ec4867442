package demo

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/iceberg/scan"
)

const (
	firstDays     = 3
	customerCount = 2000
	ordersPerDay  = 5000
	viewsPerDay   = 20000
	// erasedCustomer asks to be forgotten.
	erasedCustomer int64 = 42
)

func (d *demo) createTables(ctx context.Context) (Step, error) {
	for _, t := range shopTables {
		if _, err := scan.Create(ctx, d.production.store, d.production.catalog, t.name, scan.Definition{
			Location:   filepath.ToSlash(filepath.Join(d.root, productionFolder, "warehouse", filepath.Join(t.name.Levels()...))),
			Schema:     iceberg.NewSchema(0, t.columns...),
			Spec:       new(iceberg.NewPartitionSpec(t.partition)),
			Properties: map[string]string{"format-version": t.format},
		}); err != nil {
			return Step{}, err
		}
	}
	if err := d.append(ctx, d.production, customers, customerCount); err != nil {
		return Step{}, err
	}
	for range firstDays {
		if err := d.append(ctx, d.production, orders, ordersPerDay); err != nil {
			return Step{}, err
		}
		if err := d.append(ctx, d.production, pageViews, viewsPerDay); err != nil {
			return Step{}, err
		}
		d.shop.today = d.shop.today.Add(day)
	}
	deleted, err := d.delete(ctx, orders, iceberg.EqualTo(iceberg.Reference("status"), abandoned))
	return Step{Summary: fmt.Sprintf("Wrote %s rows to %d partitioned tables in %s, then deleted %s abandoned orders.",
		humanize.Comma(customerCount+firstDays*(ordersPerDay+viewsPerDay)), len(shopTables),
		filepath.Join(d.folder, productionFolder), humanize.Comma(deleted))}, err
}

func (d *demo) changeTables(ctx context.Context) (Step, error) {
	if err := d.append(ctx, d.production, orders, ordersPerDay); err != nil {
		return Step{}, err
	}
	erased, err := d.delete(ctx, customers, iceberg.EqualTo(iceberg.Reference("customer_id"), erasedCustomer))
	summary := fmt.Sprintf("Added %s orders, and erased %d customer with a deletion vector.", humanize.Comma(ordersPerDay), erased)
	return Step{Summary: summary}, err
}

func (r region) load(ctx context.Context, t shopTable) (*scan.Table, error) {
	return scan.Load(ctx, r.store, r.catalog, t.name)
}

func (d *demo) append(ctx context.Context, at region, t shopTable, rows int) error {
	table, err := at.load(ctx, t)
	if err != nil {
		return err
	}
	return table.AppendBuilt(ctx, func(b *array.RecordBuilder) { d.shop.fill(b, t, rows) })
}

// delete returns how many rows went, by counting before and after.
func (d *demo) delete(ctx context.Context, t shopTable, match iceberg.BooleanExpression) (int64, error) {
	table, err := d.production.load(ctx, t)
	if err != nil {
		return 0, err
	}
	before, err := table.Digest(ctx, scan.Current)
	if err != nil {
		return 0, err
	}
	if err := table.Delete(ctx, match); err != nil {
		return 0, err
	}
	after, err := table.Digest(ctx, scan.Current)
	return before.Rows - after.Rows, err
}
