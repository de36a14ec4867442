package access

import (
	"encoding/json"
	"strings"

	"github.com/icemirror/icemirror/internal/replica"
)

// columnsOf gives the field id of each column of the current schema, by its name in lower case, as Glue has it.
// It is empty if the metadata has no schema. No grant that is limited to some columns is then made.
func columnsOf(document replica.Document) map[string]int {
	type schema struct {
		ID     int `json:"schema-id"`
		Fields []struct {
			ID   int
			Name string
		}
	}
	var table struct {
		Current int `json:"current-schema-id"`
		Schemas []schema
		// Schema is all that format v1 has to have.
		Schema schema
	}
	_ = json.Unmarshal(document.JSON, &table)
	current := table.Schema
	for _, schema := range table.Schemas {
		if schema.ID == table.Current {
			current = schema
		}
	}
	ids := map[string]int{}
	for _, field := range current.Fields {
		ids[strings.ToLower(field.Name)] = field.ID
	}
	return ids
}

// sameColumns returns a test of whether a name means the same column in the replica as at the source.
// A replica that is behind, or restored, may have another column under it.
func sameColumns(source map[string]int, document replica.Document) func(name string) bool {
	var ids map[string]int
	if len(source) > 0 {
		ids = columnsOf(document)
	}
	return func(name string) bool {
		id, found := ids[strings.ToLower(name)]
		recorded, known := source[strings.ToLower(name)]
		return found && known && id == recorded
	}
}
