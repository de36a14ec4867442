package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
)

// node is any JSON value, with numbers kept as text. A struct would hide the fields that it does not name.
type (
	node   = any
	object = map[string]node
)

// firstPartitionID is where v1 specs that record no field ids start counting.
const firstPartitionID = 1000

// Normalize rewrites plain metadata so that all writers' spellings of one table
// agree. Defaults are filled in, and schemas, specs, sort orders, snapshots,
// statistics and view versions become objects keyed by id, so the result is no
// metadata file. Each of their members is still valid as Iceberg's JSON.
func Normalize(plain []byte) ([]byte, error) {
	root, err := normalize(plain)
	if err != nil {
		return nil, err
	}
	return json.Marshal(root)
}

func decode(text []byte) (node, error) {
	s := jsonscan.New(text)
	value := decodeNext(s)
	return value, s.End()
}

func decodeNext(s *jsonscan.Scanner) node {
	switch s.Peek() {
	case '{':
		entry := object{}
		for key := range s.Members() {
			entry[string(key)] = decodeNext(s)
		}
		return entry
	case '[':
		list := []node{}
		for range s.Items() {
			list = append(list, decodeNext(s))
		}
		return list
	case '"':
		return s.Text()
	}
	switch text := string(s.Raw()); text {
	case "null":
		return nil
	case "true", "false":
		return text == "true"
	default:
		return json.Number(text)
	}
}

func normalize(plain []byte) (object, error) {
	root, err := decodeRoot(plain)
	if err != nil {
		return nil, fmt.Errorf("not Iceberg metadata JSON: %w", err)
	}
	location, _ := root["location"].(string)
	if root["format-version"] == nil || location == "" {
		return nil, errors.New("not Iceberg metadata JSON: it has no format-version or no location")
	}
	root["location"] = strings.TrimRight(location, "/")
	for _, key := range []string{"table-uuid", "view-uuid"} {
		if uuid, ok := root[key].(string); ok {
			root[key] = strings.ToLower(uuid)
		}
	}
	fill(root, "properties", object{})
	if root["view-uuid"] == nil {
		fillLayout(root)
		fillHistory(root)
	}
	return root, errors.Join(
		keyByID(root, "schemas", "schema-id", tidySchema),
		keyByID(root, "partition-specs", "spec-id", dropNulls),
		keyByID(root, "sort-orders", "order-id", dropNulls),
		keyByID(root, "snapshots", "snapshot-id", tidySnapshot),
		keyByID(root, "statistics", "snapshot-id", tidyStatistics),
		keyByID(root, "partition-statistics", "snapshot-id", dropNulls),
		keyByID(root, "encryption-keys", "key-id", dropNulls),
		keyByID(root, "versions", "version-id", tidyVersion),
	)
}

// fillLayout gives v1's single schema and spec the form that later versions require.
func fillLayout(root object) {
	if schema := members(root["schema"]); schema != nil {
		fill(schema, "schema-id", number(0))
		fill(root, "schemas", []node{schema})
		fill(root, "current-schema-id", schema["schema-id"])
	}
	fill(root, "partition-spec", []node{})
	fill(root, "partition-specs", []node{object{"spec-id": number(0), "fields": root["partition-spec"]}})
	fill(root, "default-spec-id", number(0))
	delete(root, "schema")
	delete(root, "partition-spec")

	last := int64(firstPartitionID - 1)
	for _, spec := range items(root["partition-specs"]) {
		for i, field := range items(members(spec)["fields"]) {
			fill(members(field), "field-id", number(firstPartitionID+int64(i)))
			last = max(last, integer(members(field)["field-id"]))
		}
	}
	// Writers disagree on this counter's value for a table that was never partitioned.
	root["last-partition-id"] = number(max(last, integer(root["last-partition-id"])))

	if len(items(root["sort-orders"])) == 0 {
		root["sort-orders"] = []node{object{"order-id": number(0), "fields": []node{}}}
	}
	fill(root, "default-sort-order-id", number(0))
}

func fillHistory(root object) {
	fill(root, "last-sequence-number", number(0))
	fill(root, "next-row-id", number(0))
	fill(root, "refs", object{})
	refs := members(root["refs"])
	if root["current-snapshot-id"] == number(-1) {
		delete(root, "current-snapshot-id")
	}
	if current := root["current-snapshot-id"]; current != nil {
		fill(refs, "main", object{"snapshot-id": current, "type": "branch"})
	}
	for _, ref := range refs {
		dropNulls(members(ref))
	}
}

func keyByID(root object, key, idKey string, tidy func(object)) error {
	list, isList := root[key].([]node)
	if !isList && root[key] != nil {
		return fmt.Errorf("%s is not a list", key)
	}
	byID := make(object, len(list))
	for _, item := range list {
		id := member(item, idKey)
		if id == nil {
			return fmt.Errorf("an entry of %s has no %s", key, idKey)
		}
		edit(item, tidy)
		name := fmt.Sprint(id)
		if earlier := byID[name]; earlier != nil && difference(key, earlier, item) != nil {
			return fmt.Errorf("%s has two entries with %s %s", key, idKey, name)
		}
		byID[name] = item
	}
	root[key] = byID
	return nil
}

func tidySchema(schema object) {
	fill(schema, "type", "struct")
	dropEmpty(schema, "identifier-field-ids")
	slices.SortFunc(items(schema["identifier-field-ids"]), func(a, b node) int { return int(integer(a) - integer(b)) })
	tidyType(schema)
}

// tidyType leaves default values alone: an empty one is not an absent one.
func tidyType(holder object) {
	dropEmpty(holder, "doc")
	for _, key := range []string{"type", "element", "key", "value"} {
		switch child := holder[key].(type) {
		case string:
			holder[key] = strings.ReplaceAll(child, ", ", ",") // decimal(9, 2)
		case object:
			tidyType(child)
		}
	}
	for _, field := range items(holder["fields"]) {
		tidyType(members(field))
	}
}

func tidySnapshot(snapshot object) {
	dropEmpty(snapshot, "summary")
	fill(snapshot, "sequence-number", number(0))
	fill(members(snapshot["summary"]), "operation", "overwrite") // As Java reads a summary without one.
	if snapshot["manifest-list"] != nil {
		delete(snapshot, "manifests")
	}
}

func tidyVersion(version object) {
	dropNulls(version)
	fill(version, "summary", object{})
	fill(version, "default-namespace", []node{})
}

func tidyStatistics(file object) {
	dropNulls(file)
	for _, blob := range items(file["blob-metadata"]) {
		dropEmpty(members(blob), "properties")
	}
}

func dropNulls(entry object) {
	maps.DeleteFunc(entry, func(_ string, value node) bool { return value == nil })
}

// dropEmpty drops nulls, and the given key if it holds nothing.
func dropEmpty(entry object, key string) {
	dropNulls(entry)
	text, _ := entry[key].(string)
	if len(text)+len(items(entry[key]))+len(members(entry[key])) == 0 {
		delete(entry, key)
	}
}

func fill(entry object, key string, value node) {
	if entry != nil && entry[key] == nil {
		entry[key] = value
	}
}

func members(value node) object {
	entry, _ := value.(object)
	return entry
}

func items(value node) []node {
	list, _ := value.([]node)
	return list
}

func number(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

func integer(value node) int64 {
	text, _ := value.(json.Number)
	n, _ := text.Int64()
	return n
}
