package config

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/icemirror/icemirror/internal/store/router"
)

// judges gives the verdicts of a real validator and of the loader.
type judges struct {
	t      *testing.T
	schema *jsonschema.Schema
}

func newJudges(t *testing.T) judges {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource(SchemaFile, document))
	compiled, err := compiler.Compile(SchemaFile)
	must(t, err)
	return judges{t, compiled}
}

// judge gives every variable the same value.
func (j judges) judge(text, variables string) (bySchema, byLoader error) {
	j.t.Helper()
	var content any
	must(j.t, yaml.Unmarshal([]byte(text), &content))
	asJSON, err := json.Marshal(content)
	must(j.t, err)
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	must(j.t, err)
	_, byLoader = Parse("icemirror.yaml", []byte(text), func(string) (string, bool) { return variables, true })
	return j.schema.Validate(instance), byLoader
}

// base leaves room for any one change: each section has what its other keys depend on.
const base = `
source: {catalog: {type: glue}}
destination: {catalog: {uri: "http://dr"}, warehouse: "s3://dr/w", lock: {mode: governance, period: 1d}}
tables: [{match: sales.orders}]
verify: [{every: 1d}]
access: {principals: {a: b}}
webhook: {url: "https://hooks/a"}
`

func parseYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// baseWith sets a dotted path, which leads through the first entry of a list, to some YAML.
func baseWith(t *testing.T, path, value string) string {
	root := parseYAML[map[string]any](t, base)
	section, names := root, strings.Split(path, ".")
	for _, name := range names[:len(names)-1] {
		if list, ok := section[name].([]any); ok {
			section = list[0].(map[string]any)
			continue
		}
		if section[name] == nil {
			section[name] = map[string]any{}
		}
		section = section[name].(map[string]any)
	}
	section[names[len(names)-1]] = "VALUE"
	text, err := yaml.Marshal(root)
	must(t, err)
	return strings.Replace(string(text), "VALUE", value, 1)
}

func flatKeys(section string, keys []key) map[string]key {
	all := map[string]key{}
	for _, k := range keys {
		all[section+k.name] = k
		maps.Copy(all, flatKeys(section+k.name+".", k.keys))
	}
	return all
}

var probes = []string{
	"null", "''", "0", "1", "'7'", "99", "100", "-1", "0.5", "1.5", "true", "Off", "maybe",
	"0s", "90m", "1d12h", "-1d", "5 minutes", "512MiB", "100MB/s", "100Mb/s", "10%", "150%",
	"compliance", "record", "rows", "sales.items", "127.0.0.1:9464", "https://host/a", "s3://bucket/a",
	"[]", "[sales.items]", "[null]", "[[a]]", "{}", "{a: b}", "{a: [b]}", "{every: 1h}", "{type: s3tables}", "{type: rest}",
}

// beyondTheSchema matches the loader's refusals of what a schema cannot see: a pattern's grammar, a path, a size, or two keys together.
var beyondTheSchema = regexp.MustCompile(`is not a table name|as must be|must be on local disk|give a local folder|warehouse is missing|` +
	`at least 1MiB|is empty; give a bucket|names no program|needs a principal|needs a warehouse in|same catalog`)

func TestSchemaAndLoaderAgreeOnEveryKey(t *testing.T) {
	t.Parallel()
	j := newJudges(t)
	for path, k := range flatKeys("", describe(t)) {
		accepted := ""
		for _, probe := range probes {
			bySchema, byLoader := j.judge(baseWith(t, path, probe), "")
			switch {
			case byLoader == nil && bySchema != nil:
				t.Errorf("%s: %s loads, but: %v", path, probe, bySchema)
			case byLoader != nil && bySchema == nil && !beyondTheSchema.MatchString(byLoader.Error()):
				t.Errorf("%s: %s passes the schema, but: %v", path, probe, byLoader)
			case byLoader == nil && !strings.ContainsAny(probe, "[{'") && probe != "null":
				accepted = probe
			}
		}
		if accepted == "" && k.kind.Kind() != reflect.Struct && k.kind.Kind() != reflect.Map && k.keys == nil {
			t.Errorf("no probe is a good value of %s", path)
		}
		// A variable may stand wherever its value may, and nowhere else.
		bySchema, byLoader := j.judge(baseWith(t, path, "${NAME}"), accepted)
		if allowed := accepted != ""; (bySchema == nil) != allowed || (byLoader == nil) != allowed {
			t.Errorf("%s: a variable that holds %q gives %v and %v", path, accepted, bySchema, byLoader)
		}
	}
}

func TestSchemaAndLoaderAgreeOnWholeConfigs(t *testing.T) {
	j := newJudges(t)
	catalog := func(text string) string { return destination + tables + "source: {catalog: " + text + "}" }
	for text, good := range map[string]bool{
		full:                                                            true,
		read(t, "../../deploy/icemirror.yaml"):                          true,
		sides + "tables: sales.*":                                       true,
		sides + "tables: {match: sales.*}":                              true,
		catalog("{type: JDBC, uri: 'jdbc:sqlite:a'}"):                   true,
		catalog("{prod: {uri: 'https://a', s3: {region: b}}}"):          true,
		catalog("{catalog: {prod: {type: glue, other-programs: [1]}}}"): true,
		catalog("{type: nessie, uri: 'https://a'}"):                     false,
		catalog("{prod: {type: nessie, uri: 'https://a'}}"):             false,
		catalog("{a: {type: glue}, b: {type: glue}}"):                   false,
		catalog("{name: prod}"):                                         false,
		catalog("{type: hive}"):                                         false,
		sides:                                                           false,
		source + tables:                                                 false,
		destination + tables:                                            false,
		sides + tables + "intervall: 1s":                                false,
		sides + tables + "transfer: {memroy: 1GiB}":                     false,
		sides + tables + "rpo: $${ESCAPED}":                             false,
		sides + "tables: [sales]":                                       false,
		sides + "tables: [{as: dr.*}]":                                  false,
		sides + "tables: [{match: a.b, listen: ':1'}]":                  false,
	} {
		if bySchema, byLoader := j.judge(text, ""); (bySchema == nil) != good || (byLoader == nil) != good {
			t.Errorf("%s\nthe schema: %v\nthe loader: %v", text, bySchema, byLoader)
		}
	}
}

var yamlBlock = regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")

// asConfig lays a part of a config over a whole one. It gives nothing for the YAML of other programs.
func asConfig(t *testing.T, example string) string {
	var content any
	if err := yaml.Unmarshal([]byte(example), &content); err != nil {
		t.Errorf("%v in:\n%s", err, example)
	}
	part, _ := content.(map[string]any)
	whole := parseYAML[map[string]any](t, source+"destination: {catalog: {uri: 'http://dr'}, warehouse: 's3://dr/w'}\n"+tables)
	top, ofSide := knownKeys(reflect.TypeFor[Config]()), knownKeys(reflect.TypeFor[Source]())
	isOurs := false
	for name, value := range part {
		isOurs = isOurs || top[name] != nil || ofSide[name] != nil
		side, isSide := value.(map[string]any)
		switch {
		case ofSide[name] != nil:
			whole["source"].(map[string]any)[name] = value
		case isSide && (name == "source" || name == "destination"):
			maps.Copy(whole[name].(map[string]any), side)
		default:
			whole[name] = value
		}
	}
	if !isOurs {
		return ""
	}
	text, err := yaml.Marshal(whole)
	must(t, err)
	return string(text)
}

func TestEveryExampleInTheDocsLoadsAndPassesTheSchema(t *testing.T) {
	j, examples := newJudges(t), 0
	pages := []string{"../../README.md"}
	must(t, filepath.WalkDir("../../docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	for _, page := range pages {
		for _, block := range yamlBlock.FindAllStringSubmatch(read(t, page), -1) {
			if text := asConfig(t, block[1]); text != "" {
				examples++
				if bySchema, byLoader := j.judge(text, "https://value"); bySchema != nil || byLoader != nil {
					t.Errorf("%s:\n%sthe schema: %v\nthe loader: %v", page, block[1], bySchema, byLoader)
				}
			}
		}
	}
	if examples < 10 {
		t.Errorf("only %d examples were found", examples)
	}
}

func TestTheStorageKeysAreThoseOfTheBackEnds(t *testing.T) {
	equal(t, slices.Sorted(slices.Values(keysOf(storageProperties))), slices.Compact(router.Keys()))
}

// init leaves out a key that is not listed, so none that a catalog reads may be missing.
func TestEveryKeyThatACatalogReadsIsKnown(t *testing.T) {
	paths, err := filepath.Glob("../catalog/*/*.go")
	must(t, err)
	reads, found := regexp.MustCompile(`(?:\bprops\[|\bp\.Bool\()"([\w.-]*\w)"`), 0
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || strings.HasSuffix(filepath.Dir(path), "test") {
			continue
		}
		for _, match := range reads.FindAllStringSubmatch(read(t, path), -1) {
			found++
			if _, err := KnownProperty(match[1]); err != nil {
				t.Errorf("%s: %v; add it to known.go", path, err)
			}
		}
	}
	if found < 30 {
		t.Errorf("only %d keys were found", found)
	}
}
