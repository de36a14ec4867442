package config

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "write the schema, and the tables of docs/reference/config.md")

// limits are the loader's rules that a key's type does not show, by the Go name of its field.
// TestSchemaAndLoaderAgreeOnEveryKey holds them to the loader.
var limits = map[string]limit{
	"Config.Source":          {required: true},
	"Config.Destination":     {required: true},
	"Config.Tables":          {required: true},
	"Config.State":           {pattern: `.`},
	"Config.Listen":          {pattern: `^$|:\d+$`},
	"Source.Catalog":         {required: true},
	"Destination.Catalog":    {required: true},
	"Rule.Match":             {required: true, pattern: `[.*]`},
	"Settings.Interval":      {positive: true},
	"Settings.RPO":           {positive: true},
	"Settings.Priority":      {positive: true},
	"Settings.Group":         {pattern: groupName.String()},
	"Settings.GuardRows":     {most: largestGuard},
	"Settings.GuardReplaced": {most: largestGuard},
	"Settings.GuardHistory":  {most: largestGuard},
	"Lock.Mode":              {required: true, choices: lockModes},
	"Lock.Period":            {required: true, positive: true},
	"Access.Mode":            {choices: accessModes},
	"Verification.Every":     {required: true, positive: true},
	"Verification.Level":     {choices: verifyLevels},
	"Webhook.URL":            {pattern: `^$|^[hH][tT][tT][pP][sS]?://.`},
}

type limit struct {
	required, positive bool
	most               int
	pattern            string
	choices            []string
}

// key is what the package's source says of one key.
type key struct {
	limit
	name, meaning string
	kind          reflect.Type
	// preset is the default as a file would give it: a string, an int, a bool or nil.
	preset any
	// perTable keys may also stand in an entry of tables.
	perTable bool
	// keys are those of a section, or of a list's entries.
	keys []key
}

// describe returns the keys of a config in the order of their fields.
func describe(t *testing.T) []key {
	t.Helper()
	return keysIn(t, reflect.ValueOf(*Default()), fieldComments(t))
}

func keysIn(t *testing.T, section reflect.Value, comments map[string]string) (keys []key) {
	for field, value := range section.Fields() {
		goName := section.Type().Name() + "." + field.Name
		switch name := field.Tag.Get("yaml"); name {
		case "-":
		case ",inline":
			for _, k := range keysIn(t, value, comments) {
				k.perTable = true
				keys = append(keys, k)
			}
		default:
			k := key{limit: limits[goName], name: name, meaning: comments[goName], kind: field.Type}
			if k.meaning == "" {
				t.Errorf("%s needs a comment that tells users what %s means", goName, name)
			}
			if field.Type.Kind() == reflect.Slice {
				value = reflect.Zero(field.Type.Elem())
			}
			if value.Kind() == reflect.Struct {
				k.keys = keysIn(t, value, comments)
			} else if text, tagged := field.Tag.Lookup("default"); tagged {
				k.preset = text
			} else {
				k.preset = presetOf(value)
			}
			keys = append(keys, k)
		}
	}
	return keys
}

func presetOf(value reflect.Value) any {
	switch typed := value.Interface().(type) {
	case int, bool:
		return typed
	case time.Duration:
		if typed != 0 {
			return FormatDuration(typed)
		}
	default:
		if !value.IsZero() {
			return fmt.Sprint(typed)
		}
	}
	return nil
}

// fieldComments returns the comment of each field in the package, as one line under a name such as Lock.Mode.
func fieldComments(t *testing.T) map[string]string {
	paths, err := filepath.Glob("*.go")
	must(t, err)
	comments := map[string]string{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		must(t, err)
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				continue
			}
			if section, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range section.Fields.List {
					for _, name := range field.Names {
						comments[spec.Name.Name+"."+name.Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
					}
				}
			}
		}
	}
	return comments
}

// expectFile fails if a generated file is stale, or writes it with -update.
func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	} else if read(t, path) != want {
		t.Errorf("%s is stale; run `go test ./internal/config -run IsCurrent -update`", path)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
