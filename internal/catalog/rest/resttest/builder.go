package resttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
)

// builder applies a commit's updates to metadata, choosing ids and counters as Iceberg Java's TableMetadata.Builder does.
type builder struct {
	object
	now     int64
	added   map[int64]bool
	removed bool
	// lastAdded has, for each numbered list, the id that -1 stands for.
	lastAdded map[string]int64
}

func (b *builder) isView() bool { return b.text("view-uuid") != "" }

// propertiesIn returns the names of the properties that an update sets or removes.
func propertiesIn(u object) []string {
	return append(slices.Sorted(maps.Keys(u.child("updates"))), field[[]string](u, "removals")...)
}

// pointer is a field of the metadata that selects one item of a list.
type pointer struct {
	// argument names the id in the update, and idName names it in the list's items.
	argument, list, idName, field string
}

// pointers are by the action that sets them.
var pointers = map[string]pointer{
	"set-current-schema":       {"schema-id", "schemas", "schema-id", "current-schema-id"},
	"set-default-spec":         {"spec-id", "partition-specs", "spec-id", "default-spec-id"},
	"set-default-sort-order":   {"sort-order-id", "sort-orders", "order-id", "default-sort-order-id"},
	"set-current-view-version": {"view-version-id", "versions", "version-id", "current-version-id"},
}

func (b *builder) apply(u object) error {
	action := u.text("action")
	if p, ok := pointers[action]; ok {
		id := u.number(p.argument)
		if last, ok := b.lastAdded[p.list]; ok && id == -1 {
			id = last
		}
		set(b.object, p.field, id)
		_, err := b.lookUp(p.list, p.idName, id)
		return err
	}
	switch action {
	case "upgrade-format-version":
		return b.upgrade(u.number("format-version"))
	case "assign-uuid":
		// The builder takes another one, but BaseMetastoreTableOperations.refreshFromMetadataLocation then fails.
		if u.text("uuid") != b.text("table-uuid")+b.text("view-uuid") {
			return errors.New("table UUID does not match")
		}
	case "set-location":
		b.object["location"] = u["location"]
	case "set-properties", "remove-properties":
		properties := b.child("properties")
		maps.Copy(properties, u.child("updates"))
		for _, key := range field[[]string](u, "removals") {
			delete(properties, key)
		}
		set(b.object, "properties", properties)
	case "add-schema":
		b.addNumbered("schemas", "schema-id", 0, u.child("schema"))
		if !b.isView() {
			b.raise("last-column-id", columns(u.child("schema")))
		}
	case "add-spec":
		b.addNumbered("partition-specs", "spec-id", 0, u.child("spec"))
		b.raise("last-partition-id", numbers(u.child("spec").list("fields"), "field-id"))
		return b.bind(u.child("spec"))
	case "add-sort-order":
		if order := u.child("sort-order"); len(order.list("fields")) > 0 {
			b.addNumbered("sort-orders", "order-id", 1, order)
			return b.bind(order)
		}
		b.remove("sort-orders", "order-id", 0)
		set(b.object, "sort-orders", append(b.list("sort-orders"), object{"order-id": []byte("0"), "fields": []byte("[]")}))
		b.lastAdded["sort-orders"] = 0
	case "add-view-version":
		version := u.child("view-version")
		if version["summary"] == nil {
			return errors.New("the version has no summary")
		}
		if version.number("schema-id") == -1 {
			set(version, "schema-id", b.lastAdded["schemas"])
		}
		b.addNumbered("versions", "version-id", version.number("version-id"), version)
	case "remove-schemas":
		return b.removeUnused(pointers["set-current-schema"], field[[]int64](u, "schema-ids"))
	case "remove-partition-specs":
		return b.removeUnused(pointers["set-default-spec"], field[[]int64](u, "spec-ids"))
	case "add-snapshot":
		return b.addSnapshot(u.child("snapshot"))
	case "remove-snapshots":
		b.removeSnapshots(field[[]int64](u, "snapshot-ids"), "snapshots", "statistics", "partition-statistics")
	case "set-snapshot-ref":
		return b.setRef(u)
	case "remove-snapshot-ref":
		b.editRefs(func(refs object) { delete(refs, u.text("ref-name")) })
	case "set-statistics", "set-partition-statistics":
		list := strings.TrimPrefix(action, "set-")
		b.remove(list, "snapshot-id", u.child(list).number("snapshot-id"))
		set(b.object, list, append(b.list(list), u.child(list)))
	case "remove-statistics", "remove-partition-statistics":
		b.remove(strings.TrimPrefix(action, "remove-"), "snapshot-id", u.number("snapshot-id"))
	case "add-encryption-key":
		// TableMetadata.Builder.addEncryptionKey ignores an id that it has.
		if keys, key := b.list("encryption-keys"), u.child("encryption-key"); !slices.ContainsFunc(keys, hasKeyID(key)) {
			set(b.object, "encryption-keys", append(keys, key))
		}
	case "remove-encryption-key":
		set(b.object, "encryption-keys", slices.DeleteFunc(b.list("encryption-keys"), hasKeyID(u)))
	default:
		return errors.New("unknown action")
	}
	return nil
}

func hasKeyID(of object) func(object) bool {
	return func(key object) bool { return key.text("key-id") == of.text("key-id") }
}

func (b *builder) upgrade(version int64) error {
	if old := b.number("format-version"); version < old {
		return fmt.Errorf("cannot downgrade v%d table to v%d", old, version)
	}
	set(b.object, "format-version", version)
	if version > 1 && !b.isView() {
		b.raise("last-sequence-number", nil)
		delete(b.object, "schema")
		delete(b.object, "partition-spec")
	}
	if version > 2 {
		b.raise("next-row-id", nil)
	}
	return nil
}

func (b *builder) removeUnused(p pointer, ids []int64) error {
	if slices.Contains(ids, b.number(p.field)) {
		return fmt.Errorf("cannot remove the %s", p.field)
	}
	b.remove(p.list, p.idName, ids...)
	return nil
}

func numbers(list []object, name string) []int64 {
	found := make([]int64, len(list))
	for i, item := range list {
		found[i] = item.number(name)
	}
	return found
}

func columns(holder object) []int64 {
	if len(holder) == 0 {
		return nil
	}
	ids := []int64{holder.number("id"), holder.number("element-id"), holder.number("key-id"), holder.number("value-id")}
	children := append(holder.list("fields"), holder.child("type"), holder.child("element"), holder.child("key"), holder.child("value"))
	for _, child := range children {
		ids = append(ids, columns(child)...)
	}
	return ids
}

func (b *builder) raise(counter string, ids []int64) {
	set(b.object, counter, slices.Max(append(ids, b.number(counter))))
}

func (b *builder) lookUp(list, idName string, id int64) (object, error) {
	items := b.list(list)
	if i := slices.Index(numbers(items, idName), id); i >= 0 {
		return items[i], nil
	}
	return nil, fmt.Errorf("%s has no %d", list, id)
}

func (b *builder) remove(list, idName string, ids ...int64) {
	items := append([]object{}, b.list(list)...) // An empty list must not become null.
	set(b.object, list, slices.DeleteFunc(items, func(item object) bool { return slices.Contains(ids, item.number(idName)) }))
}

// addNumbered ignores the id that the client proposes, and adds nothing twice.
func (b *builder) addNumbered(list, idName string, next int64, item object) {
	items := b.list(list)
	for _, held := range items {
		item[idName] = held[idName]
		if sameJSON(held, item) {
			b.lastAdded[list] = held.number(idName)
			return
		}
		next = max(next, held.number(idName)+1)
	}
	b.lastAdded[list] = next
	set(item, idName, next)
	set(b.object, list, append(items, item))
}

func sameJSON(a, b object) bool {
	left, _ := json.Marshal(a)
	right, _ := json.Marshal(b)
	return metadata.SameJSON(left, right)
}

func (b *builder) bind(definition object) error {
	schema, err := b.lookUp("schemas", "schema-id", b.number("current-schema-id"))
	for _, id := range numbers(definition.list("fields"), "source-id") {
		if !slices.Contains(columns(schema), id) {
			return fmt.Errorf("the current schema has no column %d", id)
		}
	}
	return err
}

// finish ends a table's commit, and returns the metadata files that have left its log.
func (b *builder) finish(previous string, tolerance int64) ([]string, error) {
	if err := b.updateSnapshotLog(); err != nil {
		return nil, err
	}
	dropped := b.updateMetadataLog(previous)
	set(b.object, "last-updated-ms", b.now)
	// Format v1 repeats the current schema and spec.
	if b.object["schema"] != nil {
		schema, _ := b.lookUp("schemas", "schema-id", b.number("current-schema-id"))
		spec, _ := b.lookUp("partition-specs", "spec-id", b.number("default-spec-id"))
		set(b.object, "schema", schema)
		b.object["partition-spec"] = spec["fields"]
	}
	return dropped, validate(b.object, tolerance)
}
