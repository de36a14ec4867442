package scan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

const (
	newestFormat     = 3
	firstPartitionID = 1000
	mappingProperty  = "schema.name-mapping.default"
)

// normal is the normal form of a metadata file: one shape, whatever its format version and its writer.
// It takes in only what rows depend on, so that an oddity elsewhere stops nothing.
type normal struct {
	*metadata.Table
	plain []byte

	schemas []schema
	current schema
	specs   map[int]spec
	// defaultSpec is the one that new files follow.
	defaultSpec spec
	// mapping gives the names that a field has in files without field ids. It is nil if the table has none.
	mapping map[int][]string
}

type schema struct {
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`
}

type spec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
	Source    int    `json:"source-id"`
	// Sources is how format v3 may give Source.
	Sources []int `json:"source-ids,omitempty"`
}

func readMetadata(path string, file []byte) (n *normal, err error) {
	n = &normal{}
	if n.plain, err = metadata.Plain(file); err == nil {
		n.Table, err = metadata.Parse(n.plain)
	}
	if err != nil {
		return nil, unreadable(path, err)
	}
	if err := n.readDefinitions(); err != nil {
		return nil, cannotScan(fmt.Errorf("%s: %w", path, err))
	}
	return n, nil
}

// decode fills in the wanted top-level members. It passes over the others much faster than json.Unmarshal would.
func (n *normal) decode(wanted map[string]any) error {
	s := jsonscan.New(n.plain)
	for key := range s.Members() {
		if into := wanted[string(key)]; into != nil {
			if err := json.Unmarshal(s.Raw(), into); err != nil {
				s.Fail(fmt.Errorf("its %s: %w", key, err))
			}
		}
	}
	return s.End()
}

func (n *normal) readDefinitions() error {
	if n.FormatVersion > newestFormat {
		return fmt.Errorf("format version %d is not supported", n.FormatVersion)
	}
	var written struct {
		Schemas     []schema
		Specs       []spec
		DefaultSpec int
		// Format v1 may have only these.
		Schema *schema
		Spec   json.RawMessage
	}
	if err := n.decode(map[string]any{
		"schemas": &written.Schemas, "partition-specs": &written.Specs, "default-spec-id": &written.DefaultSpec,
		"schema": &written.Schema, "partition-spec": &written.Spec,
	}); err != nil {
		return err
	}
	n.schemas = written.Schemas
	switch i := n.schemaIndex(n.CurrentSchemaID); {
	case i >= 0:
		n.current = n.schemas[i]
	case written.Schema != nil:
		n.current = *written.Schema
		n.schemas = append(n.schemas, n.current)
	default:
		return fmt.Errorf("it lacks its current schema, %d", n.CurrentSchemaID)
	}
	if len(written.Specs) == 0 {
		written.Specs = []spec{{ID: written.DefaultSpec}}
		if len(written.Spec) > 0 {
			if err := json.Unmarshal(written.Spec, &written.Specs[0].Fields); err != nil {
				return fmt.Errorf("its partition-spec: %w", err)
			}
		}
	}
	n.specs = map[int]spec{}
	for _, s := range written.Specs {
		n.specs[s.ID] = s.completed()
	}
	n.defaultSpec = n.specs[written.DefaultSpec]
	return n.readMapping()
}

func (n *normal) schemaIndex(id int) int {
	return slices.IndexFunc(n.schemas, func(s schema) bool { return s.ID == id })
}

// schemaOf returns the schema that a snapshot was written under.
func (n *normal) schemaOf(snapshot *metadata.Snapshot) schema {
	if snapshot.SchemaID != nil {
		if i := n.schemaIndex(*snapshot.SchemaID); i >= 0 {
			return n.schemas[i]
		}
	}
	return n.current
}

// anyPathTo is pathTo for a field that may have been dropped since.
func (n *normal) anyPathTo(preferred schema, id int) (field, bool) {
	path, found := pathTo(preferred.Fields, id)
	for i := len(n.schemas) - 1; i >= 0 && !found; i-- {
		path, found = pathTo(n.schemas[i].Fields, id)
	}
	return path, found
}

func (s spec) completed() spec {
	fields := make([]partitionField, len(s.Fields))
	for i, f := range s.Fields {
		f.ID = cmp.Or(f.ID, firstPartitionID+i)
		f.Transform = strings.ToLower(f.Transform)
		if len(f.Sources) == 1 {
			f.Source, f.Sources = f.Sources[0], nil
		}
		fields[i] = f
	}
	return spec{s.ID, fields}
}

func (s spec) partitioned() bool {
	return slices.ContainsFunc(s.Fields, func(f partitionField) bool { return f.Transform != "void" })
}

type mappedField struct {
	ID     *int          `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

func (n *normal) readMapping() error {
	text := n.Properties[mappingProperty]
	if text == "" {
		return nil
	}
	var pending []mappedField
	if err := json.Unmarshal([]byte(text), &pending); err != nil {
		return fmt.Errorf("its property %s: %w", mappingProperty, err)
	}
	n.mapping = map[int][]string{}
	for ; len(pending) > 0; pending = pending[1:] {
		if f := pending[0]; f.ID != nil {
			n.mapping[*f.ID] = f.Names
		}
		pending = append(pending, pending[0].Fields...)
	}
	return nil
}
