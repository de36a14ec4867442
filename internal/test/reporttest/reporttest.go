// Package reporttest checks reports against their published schema.
package reporttest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Found before any test changes the working folder. A build with -trimpath does not know where its source is.
var moduleRoot, errNoModule = findModuleRoot()

func findModuleRoot() (string, error) {
	goMod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	return filepath.Dir(string(goMod)), err
}

// Validate fails the test unless the JSON file fits docs/report.schema.json, and
// has no field that the schema leaves out.
func Validate(t testing.TB, path string) {
	t.Helper()
	must(t, errNoModule)
	published := read(t, filepath.Join(moduleRoot, "docs/report.schema.json"))
	// The published schema allows more fields, because later versions may add some.
	closed := bytes.ReplaceAll(published, []byte(`"properties":`), []byte(`"additionalProperties": false, "properties":`))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(closed))
	must(t, err)
	must(t, compiler.AddResource("report.schema.json", document))
	schema, err := compiler.Compile("report.schema.json")
	must(t, err)
	report, err := jsonschema.UnmarshalJSON(bytes.NewReader(read(t, path)))
	must(t, err)
	must(t, schema.Validate(report))
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
