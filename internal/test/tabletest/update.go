package tabletest

import "slices"

// Update is a change of rows that keeps their count.
type Update struct {
	IDs []int64
	// Value makes a row's new value. By default it is a random one like the old.
	Value func(Row) string
	// Operation is what the summary calls the commit, by default overwrite.
	Operation string
}

func (u Update) apply(rows []storedRow) (changed []storedRow) {
	for _, row := range rows {
		if !slices.Contains(u.IDs, row.ID) {
			continue
		}
		next := newRows([]int64{row.ID})[0]
		if u.Value != nil {
			next.Value = u.Value(row.Row)
		}
		changed = append(changed, next)
	}
	return changed
}

// Update writes each data file that has one of the rows again, as copy-on-write does. It is for v1 and v2.
func (t *Table) Update(u Update) {
	t.tb.Helper()
	t.require(t.meta.Format < 3, "an update does not carry row ids over")
	c, moved := t.copyOnWrite(u.IDs)
	if u.Operation != "" {
		c.operation = u.Operation
	}
	t.addData(&c, t.dataPath(".parquet"), append(moved, u.apply(t.head().rows)...))
	t.commit(c)
}

// UpdatePositions changes rows with a position delete file and a data file in one commit, as merge-on-read does in v2.
func (t *Table) UpdatePositions(ids ...int64) {
	t.tb.Helper()
	c := t.positionDelete(ids, t.writeParquetDeletes)
	c.operation = operationOverwrite
	t.addData(&c, t.dataPath(".parquet"), newRows(ids))
	t.commit(c)
}
