package tabletest

import (
	"maps"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

// Values of a ref's type.
const (
	refBranch = "branch"
	refTag    = "tag"
)

// Rollback moves the branch to any retained snapshot.
func (t *Table) Rollback(snapshotID int64) {
	t.tb.Helper()
	t.require(slices.Contains(t.Snapshots(), snapshotID), "a rollback needs a retained snapshot")
	t.moveBranch(snapshotID, t.now())
	t.save()
}

// Branch creates or moves a branch, to this branch's snapshot.
func (t *Table) Branch(name string) {
	t.tb.Helper()
	t.On(name).Rollback(t.Current())
}

// Tag creates or moves a tag, to this branch's snapshot.
func (t *Table) Tag(name string) {
	t.tb.Helper()
	t.require(t.Current() != 0, "a tag needs a snapshot")
	t.meta.Refs[name] = ref{Ref: Ref{SnapshotID: t.Current(), Type: refTag}}
	t.save()
}

// RemoveRef removes a tag or a branch, and leaves its snapshots.
func (t *Table) RemoveRef(name string) {
	t.tb.Helper()
	delete(t.meta.Refs, name)
	t.save()
}

// Upgrade raises the format version.
func (t *Table) Upgrade(format int) {
	t.tb.Helper()
	t.require(format >= t.meta.Format, "the format version cannot go down")
	t.meta.setFormat(format)
	t.save()
}

// SetProperties adds or replaces table properties.
func (t *Table) SetProperties(properties map[string]string) {
	t.tb.Helper()
	maps.Copy(t.meta.Properties, properties)
	t.save()
}

// AddColumn adds an optional column, which no data file fills.
func (t *Table) AddColumn(name string) {
	t.tb.Helper()
	t.addColumns([]string{name})
	t.save()
}

// DropColumn removes a column that AddColumn added.
func (t *Table) DropColumn(name string) {
	t.tb.Helper()
	t.addSchema(slices.DeleteFunc(t.columns(), func(f schemaField) bool { return f.Name == name }))
	t.save()
}

// RenameColumn gives a column that AddColumn added another name.
func (t *Table) RenameColumn(from, to string) {
	t.tb.Helper()
	columns := t.columns()
	i := slices.IndexFunc(columns, func(f schemaField) bool { return f.Name == from })
	t.require(i >= 0, "there is no column "+from)
	columns[i].Name = to
	t.addSchema(columns)
	t.save()
}

// HasColumn reports whether the current schema has a column.
func (t *Table) HasColumn(name string) bool {
	return slices.ContainsFunc(t.columns(), func(f schemaField) bool { return f.Name == name })
}

// columns returns a copy of the current schema's fields.
func (t *Table) columns() []schemaField { return slices.Clone(t.meta.schema().Fields) }

func (t *Table) addColumns(names []string) {
	columns := t.columns()
	for _, name := range names {
		t.meta.LastColumnID++
		columns = append(columns, schemaField{ID: t.meta.LastColumnID, Name: name, Type: "long"})
	}
	t.addSchema(columns)
}

// addSchema makes these columns the current schema.
func (t *Table) addSchema(columns []schemaField) {
	schema := t.meta.schema()
	schema.ID++
	schema.Fields = columns
	t.meta.Schemas = append(t.meta.Schemas, schema)
	t.meta.CurrentSchemaID = schema.ID
	// Format v1 repeats the current schema.
	t.meta.setFormat(t.meta.Format)
}

// SetLocation sends new files to another folder, and leaves the old ones where they are.
func (t *Table) SetLocation(location string) {
	t.tb.Helper()
	t.meta.Location = location
	t.save()
}

// Rename changes the table's name in its catalog.
func (t *Table) Rename(name catalog.Name) {
	t.tb.Helper()
	t.require(t.Options.Catalog != nil, "a rename needs a catalog")
	t.check(t.Options.Catalog.Rename(t.tb.Context(), t.Options.Name, name))
	t.Options.Name = name
	var err error
	t.pointer, err = t.Options.Catalog.Load(t.tb.Context(), name)
	t.check(err)
}
