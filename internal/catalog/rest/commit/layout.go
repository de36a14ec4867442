package commit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

const (
	firstPartitionID = 1000
	// maxSkippedIDs bounds the placeholders that damaged metadata can make a commit hold.
	maxSkippedIDs = 1000
)

// These read metadata.Normalize's output, which is compact and has its keys sorted.
var (
	columnID    = regexp.MustCompile(`"(?:element-|key-|value-)?id":(\d+)`)
	sourceID    = regexp.MustCompile(`"source-id":(\d+)`)
	partitionID = regexp.MustCompile(`"field-id":(\d+)`)
	// assignedID matches what a server leaves out when it looks for an equal definition.
	assignedID = regexp.MustCompile(`"(?:schema|spec|order|field)-id":\d+`)
)

func idsIn(pattern *regexp.Regexp, text []byte) map[int64]bool {
	ids := map[int64]bool{}
	for _, match := range pattern.FindAllSubmatch(text, -1) {
		id, _ := strconv.ParseInt(string(match[1]), 10, 64)
		ids[id] = true
	}
	return ids
}

// numbered is a list to which a server adds under the next id, unless it has an equal entry.
type numbered struct {
	kind       string
	base, want byID
	add        func(json.RawMessage) error
	// placeholder is nil where nothing can be removed again.
	placeholder func(id int64, raiseCounter bool) (json.RawMessage, error)
	// behind says that the server's last field id is below last, the source's. Adding an entry that has that id raises it.
	behind bool
	last   int64
	// counter finds an entry's field ids.
	counter *regexp.Regexp
}

// extend adds what is new under the source's ids, and returns the ids to remove afterwards.
func (n numbered) extend() ([]int64, error) {
	ids, err := additions(n.kind, n.base, n.want)
	if err != nil {
		return nil, err
	}
	var next int64
	shapes := map[string]int64{}
	for id, text := range n.base {
		next = max(next, id+1)
		shapes[string(assignedID.ReplaceAll(text, nil))] = id
	}
	spare := missing(n.base, n.want)
	skip := func(raiseCounter bool) error {
		text, err := n.placeholder(next, raiseCounter)
		if err != nil {
			return err
		}
		spare = append(spare, next)
		next++
		return n.add(text)
	}
	for _, id := range ids {
		shape := string(assignedID.ReplaceAll(n.want[id], nil))
		if twin, found := shapes[shape]; found {
			return nil, fmt.Errorf("the catalog would take %s %d for the equal %s %d", n.kind, id, n.kind, twin)
		}
		if id < next || id > next && n.placeholder == nil || id > next+maxSkippedIDs {
			return nil, fmt.Errorf("the catalog would give %s %d the id %d", n.kind, id, next)
		}
		for next < id {
			if err := skip(false); err != nil {
				return nil, err
			}
		}
		if err := n.add(n.want[id]); err != nil {
			return nil, err
		}
		shapes[shape] = id
		next = id + 1
		n.behind = n.behind && !idsIn(n.counter, n.want[id])[n.last]
	}
	if n.behind {
		err = skip(true)
	}
	return spare, err
}

// layout brings the schemas, partition specs and sort orders in line.
func (p *planner) layout() error {
	spareSchemas, err := numbered{
		kind:        "schema",
		base:        p.base.Schemas,
		want:        p.want.Schemas,
		add:         p.addSchema,
		placeholder: p.placeholderSchema,
		behind:      p.base.LastColumnID < p.want.LastColumnID,
		last:        p.want.LastColumnID,
		counter:     columnID,
	}.extend()
	if err != nil {
		return err
	}
	spareSpecs, err := numbered{
		kind:        "partition spec",
		base:        p.base.Specs,
		want:        p.want.Specs,
		add:         func(spec json.RawMessage) error { return p.addBound("spec", spec) },
		placeholder: p.placeholderSpec,
		behind:      p.base.LastPartitionID < p.want.LastPartitionID,
		last:        p.want.LastPartitionID,
		counter:     partitionID,
	}.extend()
	if err != nil {
		return err
	}
	if err := p.sortOrders(); err != nil {
		return err
	}
	p.useSchema(p.want.SchemaID)
	if p.want.SpecID != p.base.SpecID {
		p.emit("set-default-spec", fields{"spec-id": p.want.SpecID})
	}
	if p.want.SortOrderID != p.base.SortOrderID {
		p.emit("set-default-sort-order", fields{"sort-order-id": p.want.SortOrderID})
	}
	if len(spareSpecs) > 0 {
		p.emit("remove-partition-specs", fields{"spec-ids": spareSpecs})
	}
	if len(spareSchemas) > 0 {
		p.emit("remove-schemas", fields{"schema-ids": spareSchemas})
	}
	return nil
}

func (p *planner) sortOrders() error {
	add := func(order json.RawMessage) error { return p.addBound("sort-order", order) }
	// Id 0 is set aside for the unsorted order, whenever that is added.
	base := maps.Clone(p.base.SortOrders)
	if unsorted := p.want.SortOrders[0]; unsorted != nil && base[0] == nil {
		base[0] = unsorted
		if err := add(unsorted); err != nil {
			return err
		}
	}
	_, err := numbered{kind: "sort order", base: base, want: p.want.SortOrders, add: add}.extend()
	return err
}

func (p *planner) addSchema(schema json.RawMessage) error {
	update := fields{"schema": schema}
	if p.want.LastColumnID > 0 { // A view has none.
		update["last-column-id"] = p.want.LastColumnID
	}
	p.emit("add-schema", update)
	return nil
}

// addBound adds a spec or a sort order. The server checks it against the current
// schema, so one whose column has since been dropped needs an earlier schema for a moment.
func (p *planner) addBound(kind string, definition json.RawMessage) error {
	needed := idsIn(sourceID, definition)
	candidates := append(slices.Sorted(maps.Keys(p.want.Schemas)), p.want.SchemaID)
	for _, id := range slices.Backward(candidates) {
		if len(missing(needed, idsIn(columnID, p.want.Schemas[id]))) == 0 {
			p.useSchema(id)
			p.emit("add-"+kind, fields{kind: definition})
			return nil
		}
	}
	return fmt.Errorf("no schema is left with the columns of %s", definition)
}

func (p *planner) useSchema(id int64) {
	if id != p.schemaID {
		p.schemaID = id
		p.emit("set-current-schema", fields{"schema-id": id})
	}
}

// placeholderSchema always has the last column id: no schema needs that to be lower.
func (p *planner) placeholderSchema(id int64, _ bool) (json.RawMessage, error) {
	const form = `{"type":"struct","schema-id":%d,` +
		`"fields":[{"id":%d,"name":"icemirror_placeholder_%[1]d","required":false,"type":"string"}]}`
	return fmt.Appendf(nil, form, id, p.want.LastColumnID), nil
}

func (p *planner) placeholderSpec(id int64, raiseCounter bool) (json.RawMessage, error) {
	var schema struct {
		Fields []struct {
			ID   int64
			Type json.RawMessage
		}
	}
	if err := json.Unmarshal(p.want.Schemas[p.want.SchemaID], &schema); err != nil {
		return nil, err
	}
	fieldID := int64(firstPartitionID) // Format v1 accepts no other for a first field.
	if raiseCounter {
		fieldID = p.want.LastPartitionID
	}
	for _, field := range schema.Fields {
		if len(field.Type) > 0 && field.Type[0] == '"' {
			const form = `{"spec-id":%d,"fields":[{"name":"icemirror_placeholder_%[1]d","transform":"void","source-id":%d,"field-id":%d}]}`
			return fmt.Appendf(nil, form, id, field.ID, fieldID), nil
		}
	}
	return nil, errors.New("the source has removed partition specs that the catalog never saw")
}
