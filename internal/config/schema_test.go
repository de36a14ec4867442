package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

// schema has the words of JSON Schema, draft 7, that ours uses. That is the draft which editors support best.
type schema struct {
	Dialect              string             `json:"$schema,omitempty"`
	Title                string             `json:"title,omitempty"`
	Ref                  string             `json:"$ref,omitempty"`
	Description          string             `json:"description,omitempty"`
	Default              any                `json:"default,omitempty"`
	Examples             []string           `json:"examples,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Enum                 []any              `json:"enum,omitempty"`
	Pattern              string             `json:"pattern,omitempty"`
	Minimum              *int               `json:"minimum,omitempty"`
	ExclusiveMinimum     *int               `json:"exclusiveMinimum,omitempty"`
	Maximum              int                `json:"maximum,omitempty"`
	MinItems             int                `json:"minItems,omitempty"`
	MinProperties        int                `json:"minProperties,omitempty"`
	MaxProperties        *int               `json:"maxProperties,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	AllOf                []*schema          `json:"allOf,omitempty"`
	AnyOf                []*schema          `json:"anyOf,omitempty"`
	Not                  *schema            `json:"not,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	PatternProperties    map[string]*schema `json:"patternProperties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"`
	Definitions          map[string]*schema `json:"definitions,omitempty"`
}

// variableForm finds a variable anywhere in a value, whose form is then known only when the config is loaded.
const variableForm = `(?:^|[^$])\$\{[A-Za-z_]\w*\}`

// anyText is the types of a scalar, which the loader takes as it was typed.
var anyText = []string{"string", "number", "boolean"}

func TestTheSchemaIsCurrent(t *testing.T) {
	root := sectionSchema(describe(t))
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "icemirror config"
	root.Definitions = map[string]*schema{
		"catalog": catalogSchema(), "storage": propertiesSchema(storageProperties), "kms": propertiesSchema(kmsProperties),
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	must(t, encoder.Encode(root))
	lists := regexp.MustCompile(`\[\n(?:\s*(?:"[\w-]*"|null|\d+),?\n)+\s*\]`)
	expectFile(t, SchemaFile, lists.ReplaceAllStringFunc(text.String(), func(list string) string {
		return "[" + strings.Join(strings.Fields(strings.Trim(list, "[]")), " ") + "]"
	}))
}

func sectionSchema(keys []key) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, AdditionalProperties: false}
	for _, k := range keys {
		value := valueSchema(k, k.kind)
		value.Description, value.Default = k.meaning, k.preset
		if k.required {
			s.Required = append(s.Required, k.name)
		} else {
			// A key with no value keeps its default.
			value.Type = append(slices.Clone(value.Type), "null")
		}
		s.Properties[k.name] = value
	}
	return s
}

// valueSchema follows loader.decode. Each word of a schema applies only to values of its own type, so one can serve several types.
func valueSchema(k key, kind reflect.Type) *schema {
	switch reflect.Zero(kind).Interface().(type) {
	case Properties:
		return &schema{Type: []string{"object"}, AllOf: []*schema{{Ref: "#/definitions/" + k.name}}}
	case Rule:
		return withShortForm(sectionSchema(k.keys), limits["Rule.Match"].pattern)
	case Webhook:
		return withShortForm(sectionSchema(k.keys), limits["Webhook.URL"].pattern)
	case Prune:
		return withShortForm(sectionSchema(k.keys), inAnyCase("on", "off", "true", "false"))
	case Lock:
		// An empty section asks for no locks.
		s := sectionSchema(k.keys)
		s.AnyOf, s.Required = []*schema{{Required: s.Required}, {MaxProperties: new(0)}}, nil
		return s
	}
	switch kind.Kind() {
	case reflect.Struct:
		return sectionSchema(k.keys)
	case reflect.Map:
		return &schema{Type: []string{"object"}, AdditionalProperties: &schema{Type: append(slices.Clone(anyText), "null")}}
	case reflect.Slice:
		return listSchema(k, kind.Elem())
	}
	return scalarSchema(k, kind)
}

func withShortForm(s *schema, pattern string) *schema {
	s.Type, s.Pattern = append(s.Type, typesMatching(pattern)...), orVariable(pattern)
	return s
}

// listSchema also takes a lone value for a list of one.
func listSchema(k key, item reflect.Type) *schema {
	keys := slices.Clone(k.keys)
	for i := range keys {
		if keys[i].perTable {
			keys[i] = withoutPresets(keys[i]) // An entry of tables starts from the top level's settings.
		}
	}
	one := valueSchema(key{keys: keys}, item)
	s := &schema{Type: append([]string{"array"}, one.Type...), AnyOf: []*schema{{Type: []string{"array"}, Items: one}, one}}
	if k.required {
		s.MinItems = 1
	} else {
		s.AnyOf[0].Type = append(s.AnyOf[0].Type, "null")
	}
	return s
}

func withoutPresets(k key) key {
	k.preset, k.keys = nil, slices.Clone(k.keys)
	for i := range k.keys {
		k.keys[i] = withoutPresets(k.keys[i])
	}
	return k
}

func scalarSchema(k key, kind reflect.Type) *schema {
	switch reflect.Zero(kind).Interface().(type) {
	case time.Duration:
		if k.positive {
			zero := &schema{Type: []string{"string"}, Pattern: `^[^1-9$]*$`}
			return &schema{Type: []string{"string"}, Pattern: orVariable(durationForm.String()), Not: zero}
		}
		notZero := &schema{Type: []string{"integer"}, ExclusiveMinimum: new(0)}
		pattern := orVariable(durationForm.String() + "|^0$")
		return &schema{Type: []string{"string", "integer"}, Pattern: pattern, Minimum: new(0), Not: notZero}
	case Bytes:
		bits := &schema{Type: []string{"string"}, Pattern: `^[\d. ]*[KMGT]i?b`}
		return &schema{Type: []string{"string", "number"}, Pattern: orVariable(sizeForm.String()), Minimum: new(0), Not: bits}
	case Share:
		const share = `^(?:100(?:\.0*)?|\d{0,2}(?:\.\d*)?)%$|^(?:1(?:\.0*)?|0?\.\d+)$`
		return &schema{Type: []string{"string", "number"}, Pattern: orVariable(share), ExclusiveMinimum: new(0), Maximum: 1}
	case int:
		s := &schema{Type: []string{"integer", "string"}, Pattern: orVariable(`^\d+$`), Minimum: new(0), Maximum: k.most}
		if k.positive {
			s.Minimum, s.Pattern = new(1), orVariable(`^0*[1-9]\d*$`)
		}
		return s
	case bool:
		words := inAnyCase("true", "false", "yes", "no", "y", "n", "on", "off")
		return &schema{Type: []string{"boolean", "string"}, Pattern: orVariable(words)}
	}
	switch {
	case k.choices != nil && k.required:
		return choiceSchema(k.choices, variableForm)
	case k.choices != nil:
		s := choiceSchema(k.choices, orVariable("^$"))
		s.AnyOf[1].Type = []string{"string", "null"}
		return s
	case k.pattern != "":
		return &schema{Type: typesMatching(k.pattern), Pattern: orVariable(k.pattern)}
	}
	return &schema{Type: anyText}
}

// typesMatching returns the types that YAML may give to text which matches a pattern.
func typesMatching(pattern string) []string {
	types, form := []string{"string"}, regexp.MustCompile(pattern)
	if form.MatchString("1.5") {
		types = append(types, "number")
	} else if form.MatchString("1") {
		types = append(types, "integer")
	}
	if form.MatchString("true") {
		types = append(types, "boolean")
	}
	return types
}

// choiceSchema has an enum, from which editors complete, and a pattern for what else is taken.
func choiceSchema(choices []string, others string) *schema {
	enum := &schema{}
	for _, choice := range choices {
		enum.Enum = append(enum.Enum, choice)
	}
	return &schema{Type: []string{"string"}, AnyOf: []*schema{enum, {Type: []string{"string"}, Pattern: others}}}
}

// propertiesSchema only describes: the loader takes any key and value, and leaves them to the back ends.
func propertiesSchema(properties []property) *schema {
	s := &schema{Properties: map[string]*schema{}, PatternProperties: map[string]*schema{}}
	for _, p := range properties {
		for name := range strings.FieldsSeq(p.keys) {
			described := &schema{Description: p.meaning, Examples: p.values}
			if strings.HasSuffix(name, ".") {
				s.PatternProperties["^"+regexp.QuoteMeta(name)] = described
			} else {
				s.Properties[name] = described
			}
		}
	}
	return s
}

// catalogSchema follows loader.unwrap and loader.completeCatalogs.
func catalogSchema() *schema {
	s := propertiesSchema(catalogProperties)
	kind := choiceSchema(catalogTypes, orVariable("^$|"+inAnyCase(append(slices.Clone(catalogTypes), typeJDBC)...)))
	kind.Description = s.Properties["type"].Description
	kind.Type, kind.AnyOf[1].Type = nil, []string{"string", "null"}
	s.Type, s.Properties["type"] = []string{"object"}, kind
	s.AllOf = []*schema{{Ref: "#/definitions/storage"}}
	needsNoURI := &schema{Type: []string{"string"}, Pattern: orVariable(inAnyCase(typeHadoop, typeGlue, typeS3Tables))}
	s.AnyOf = []*schema{
		{Required: []string{"uri"}},
		{Required: []string{"type"}, Properties: map[string]*schema{"type": needsNoURI}},
		{MinProperties: 1, MaxProperties: new(1), AdditionalProperties: &schema{Ref: "#/definitions/catalog"}},
	}
	return s
}

func orVariable(pattern string) string { return pattern + "|" + variableForm }

// inAnyCase spells out both cases, since a schema's patterns have no flags.
func inAnyCase(words ...string) string {
	var pattern strings.Builder
	for _, character := range strings.Join(words, "|") {
		if unicode.IsLetter(character) {
			pattern.WriteString("[" + string(character) + string(unicode.ToUpper(character)) + "]")
		} else {
			pattern.WriteRune(character)
		}
	}
	return "^(?:" + pattern.String() + ")$"
}
