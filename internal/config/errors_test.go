package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestErrorsGiveLineAndFixButNoSecret(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	const (
		valid   = sides + tables
		catalog = destination + tables + "source:\n  catalog:\n"
		oneGlue = source + "destination: {catalog: {type: glue}, warehouse: dr}\n"
		hadoop  = tables + "source: {catalog: {type: hadoop, warehouse: 's3a://b/w/'}}\n"
	)
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"# nothing\n", 0, "empty"},
		{"- a\n", 1, "keys and values"},
		{valid + "---\nrpo: 1m\n", 4, "second YAML document"},
		{valid + "transfer:\n\tmemory: 1GB\n", 5, "tab"},
		{valid + "tables: [a.b]\n", 4, "already set on line 3"},
		{valid + "intervall: 1s\n", 4, `did you mean "interval"`},
		{valid + "tranfser:\n  memory: 1GB\n", 4, `did you mean "transfer"`},
		{valid + "warehouse: x\n", 4, "belongs under destination"},
		{valid + "s3.region: x\n", 4, "source.storage"},
		{sides + "tables:\n  - match: a.b\n    priorty: 2\n", 5, `did you mean "priority"`},
		{sides + "tables:\n  - sales.*\n  - !sales.tmp_*\n", 5, "quotes"},
		{sides + "tables:\n  - sales.*\n  - ! sales.tmp_*\n", 5, "quotes"},
		{sides + "tables:\n  - sales.*\n  - match: !sales.tmp_*\n", 5, "quotes"},
		{sides + "tables:\n  - sales.*\n    !sales.tmp_*\n", 4, "its own entry"},
		{sides + "tables: [sales.*, !sales.tmp_*]\n", 3, "quotes"},
		{sides + "tables: [!sales.tmp_*, sales.*]\n", 3, "quotes"},
		{sides + "tables: [é.*, ! é.tmp]\n", 3, "quotes"},
		{sides + "tables:\n  - *\n", 4, "quotes"},
		{sides + "tables: [*.orders]\n", 3, "quotes"},
		{sides + "tables:\n  - a.b\n  -\n", 5, "empty"},
		{sides + "tables: [sales.?*]\n", 3, "a ? needs quotes"},
		{sides + "tables:\n  - `a.b`.c\n", 4, "backtick"},
		{"```yaml\n" + valid, 1, "Markdown"},
		{catalog + "    type:\u00a0glue\n    name: x\n", 5, "no-break space"},
		{catalog + "    type: glue\n    \u00a0glue.region: x\n", 6, "no-break space"},
		{sides + "tables: [sales]\n", 3, "sales.*"},
		{sides + "tables: ['!a.b']\n", 3, "must select something"},
		{sides + "tables: [{rpo: 1m}]\n", 3, "match is missing"},
		{sides + "tables: [{match: a.*, as: b.c}]\n", 3, "end as with .*"},
		{sides + "tables:\n  - match: a.b\n    priority: 0\n", 5, "1 or more"},
		{sides, 0, "tables must select"},
		{valid + "interval: 10\n", 4, "add a unit"},
		{valid + "interval: 0\n", 4, "more than 0"},
		{valid + "retain: -1d\n", 4, "positive"},
		{valid + "rpo: ${SECRET}\n", 4, "${SECRET}"},
		{valid + "priority: 1.5\n", 4, "whole number"},
		{valid + "follow-replacements: maybe\n", 4, "true or false"},
		{valid + "transfer: {memory: 256}\n", 4, "256MiB"},
		{valid + "transfer: {bandwidth: 100Mb/s}\n", 4, "not bits"},
		{valid + "listen: 9464\n", 4, "host and a port"},
		{valid + "state: s3://b/state\n", 4, "local disk"},
		{valid + "state: [a]\n", 4, "one value"},
		{catalog + "    type: nessie\n", 5, "sql, hadoop, rest, glue, s3tables, hive"},
		{catalog + "    name: x\n", 4, "type is missing"},
		{catalog + "    type: rest\n", 4, "uri is missing"},
		{catalog + "    a: {type: glue}\n    b: {type: glue}\n", 4, "several catalogs (a, b)"},
		{catalog + "    s3.region: a\n    s3: {region: b}\n", 6, "already set on line 5"},
		{catalog + "    token: ${ICEMIRROR_UNSET}\n", 5, "ICEMIRROR_UNSET"},
		{catalog + "    token: a${hunter2\n", 5, "$${"},
		{catalog + "    token: *hunter2\n", 5, "quotes"},
		{catalog + "    token: !hunter2\n", 5, "quotes"},
		{catalog + "    token: #hunter2\n", 5, "quotes"},
		{catalog + "    {token: ${SECRET}}\n", 5, `"${VAR}"`},
		{catalog + "    {token:hunter2}\n", 5, "space after each colon"},
		{catalog + "    {token: a,hunter2}\n", 5, "comma"},
		{catalog + "    postgresql://u:hunter2@host/db\n", 5, "keys and values"},
		{catalog + "    type: postgresql://u:hunter2@host/db\n", 5, "give one of"},
		{catalog + "    a: &a {b: *a}\n", 0, "contains itself"},
		{source + tables + "destination: {catalog: {uri: 'http://dr', warehouse: name}}", 3, "warehouse is missing"},
		{source + tables + "destination: {catalog: {uri: 'http://dr'}, warehouse: 'hdfs://n/w'}", 3, "s3://"},
		{source + tables + "destination: {catalog: {uri: 'http://dr'}, warehouse: 'file://dr/w'}", 3, "three slashes"},
		{hadoop + "destination: {catalog: {type: glue}, warehouse: 's3://b/w/dr'}", 3, "overlaps"},
		{hadoop + "destination: {catalog: {type: glue, warehouse: 's3://b'}}", 3, "overlaps"},
		{oneGlue + tables, 3, "same catalog"},
		{oneGlue + "tables: [{match: '*', as: dr.*}]", 3, "also selects the replicas"},
		{tables + "source: {catalog: {uri: 'sqlite:///c.db'}}\ndestination: {catalog: {name: default, uri: 'jdbc:sqlite:./c.db'}, warehouse: dr}", 1, "same catalog"},
	} {
		path := write(t, c.text)
		_, err := Load(path)
		var got *Error
		if !errors.As(err, &got) || got.File != path || got.Line != c.line ||
			!strings.Contains(got.Cause.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngave %v\nwant line %d and %q", c.text, err, c.line, c.want)
		}
	}
}

func TestMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "none.yaml")
	_, err := Load(path)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	equal(t, err.Error(), path+": file does not exist; create it with `icemirror init`, or name another config with -c")
}
