package config

import _ "embed"

// SchemaFile is the name that Schema has beside a config.
const SchemaFile = "icemirror.schema.json"

// Schema is the config's JSON Schema. `go test ./internal/config -run IsCurrent -update` makes it from the types of this package.
//
//go:embed icemirror.schema.json
var Schema []byte
