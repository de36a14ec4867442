package config

import (
	"testing"
)

func TestStrayKeys(t *testing.T) {
	known := []string{"s3.region", "s3.endpoint", "adls.sas-token", "adls.sas-token."}
	cfg := Config{
		Source: Source{Storage: Properties{"s3.region": "", "S3.Endpoint": "", "adls.sas-token.acme.dfs.core.windows.net": ""}},
		Destination: Destination{Storage: Properties{
			"s3.regoin": "", "adls.sas-token.": "", "adls.sas_token.acme": "", "adls.sastoken.acme:hunter2": "",
		}},
	}
	stray := func(section, key, nearest string) Warning {
		return Warning{
			Problem: section + " has the key " + key + ", which icemirror ignores",
			Fix:     "correct or remove it: the nearest known key is " + nearest,
		}
	}
	equal(t, cfg.Warnings(known), []Warning{
		stray("source.storage", "S3.Endpoint", "s3.endpoint"),
		stray("destination.storage", "adls.sas-token.", "adls.sas-token"),
		stray("destination.storage", "adls.sas_token.acme", "adls.sas-token.acme"),
		stray("destination.storage", "adls.sastoken.acme:…", "adls.sas-token.acme:…"),
		stray("destination.storage", "s3.regoin", "s3.region"),
	})
}

func TestASQLDestinationWithNoNameIsWarnedOfIfTheSourceHasOne(t *testing.T) {
	for catalogs, want := range map[[2]string]int{
		{"{name: prod, uri: 'sqlite:a'}", "{uri: 'sqlite:b'}"}:                1,
		{"{prod: {type: glue}}", "{uri: 'sqlite:b'}"}:                         1,
		{"{name: prod, uri: 'sqlite:a'}", "{name: default, uri: 'sqlite:b'}"}: 0,
		{"{name: default, uri: 'sqlite:a'}", "{uri: 'sqlite:b'}"}:             0,
		{"{uri: 'sqlite:a'}", "{uri: 'sqlite:b'}"}:                            0,
		{"{name: prod, uri: 'sqlite:a'}", "{type: glue}"}:                     0,
	} {
		c, _ := mustLoad(t, tables+"source: {catalog: "+catalogs[0]+"}\ndestination: {warehouse: dr, catalog: "+catalogs[1]+"}")
		c.DropSource()
		if len(c.Warnings(nil)) != want {
			t.Errorf("%v: %v", catalogs, c.Warnings(nil))
		}
	}
}
