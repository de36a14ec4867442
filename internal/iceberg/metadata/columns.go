package metadata

import (
	"fmt"
	"strconv"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
)

// Columns are the ids of the fields in each of a table's schemas, nested ones included.
type Columns struct {
	bySchema map[int]map[int64]bool
	current  int
}

// ParseColumns reads the schemas of plain metadata.
func ParseColumns(plain []byte) (Columns, error) {
	columns, s := Columns{bySchema: map[int]map[int64]bool{}}, jsonscan.New(plain)
	// Early v1 tables have one schema, and no list of them.
	onlyID, only := 0, map[int64]bool{}
	for key := range s.Members() {
		switch string(key) {
		case "current-schema-id":
			id, _ := readID(s)
			columns.current = int(id)
		case "schema":
			onlyID = addFields(only, s)
		case "schemas":
			for range s.Items() {
				ids := map[int64]bool{}
				columns.bySchema[addFields(ids, s)] = ids
			}
		}
	}
	if err := s.End(); err != nil {
		return Columns{}, fmt.Errorf("not Iceberg metadata JSON: %w", err)
	}
	if len(columns.bySchema) == 0 {
		columns.bySchema[onlyID] = only
	}
	return columns, nil
}

// addFields reads a schema, a field or a nested type. It returns the id of a schema.
func addFields(ids map[int64]bool, s *jsonscan.Scanner) (schemaID int) {
	for key := range s.Members() {
		switch string(key) {
		case "schema-id":
			id, _ := readID(s)
			schemaID = int(id)
		case "id":
			if id, isNumber := readID(s); isNumber {
				ids[id] = true
			}
		case "fields":
			for range s.Items() {
				addFields(ids, s)
			}
		case "type", "element", "key", "value":
			if s.Peek() == '{' {
				addFields(ids, s)
			}
		}
	}
	return schemaID
}

func readID(s *jsonscan.Scanner) (id int64, isNumber bool) {
	number, err := strconv.ParseFloat(string(s.Raw()), 64)
	return int64(number), err == nil
}

// Of returns the fields that a reader of the snapshot is shown.
func (c Columns) Of(snapshot Snapshot) map[int64]bool {
	if snapshot.SchemaID != nil && c.bySchema[*snapshot.SchemaID] != nil {
		return c.bySchema[*snapshot.SchemaID]
	}
	return c.bySchema[c.current]
}
