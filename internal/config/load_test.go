package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const (
	source      = "source: {catalog: {type: glue}}\n"
	destination = "destination: {catalog: {uri: 'http://dr'}, warehouse: 's3://dr/w'}\n"
	sides       = source + destination
	tables      = "tables: [sales.*]\n"
)

// write saves a config in a folder whose name a URL would encode.
func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "50% é #1", "icemirror.yaml")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, text string) (c *Config, folder string) {
	t.Helper()
	path := write(t, text)
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c, filepath.Dir(path)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const full = `---
tables:
  - sales.*
  - "!sales.tmp_*"
  - &urgent {match: sales.café, as: dr.cafe, history: 0, skip-broken-snapshots: false, priority: 5}
  - <<: *urgent
    match: hr.*
    as: dr.*
    rpo: 90m
source:
  catalog: {type: JDBC, uri: "jdbc:sqlite:prod.db", warehouse: prod/}
  storage: &storage {s3.region: us-east-1, gcs.keypath: keys/gcs.json}
  read-from: {"hdfs://old/w/": ./mount/}
  allow: [s3a://shared/, ~/extra]
destination:
  catalog: {type: hadoop, warehouse: dr//}
  storage: {<<: *storage, s3.region: us-west-2}
history: 1d12h
skip-broken-snapshots: Yes
transfer: {memory: 512MiB, concurrency: 8, bandwidth: 100MB/s}
listen: 127.0.0.1:9464
signing-key: ~/audit.key
`

func TestLoadGivesTheSameHoweverTheFileWasSaved(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + full)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{full, "\uFEFF" + full, strings.ReplaceAll(full, "\n", "\r\n"), string(wide), full + "---\n"} {
		got, folder := mustLoad(t, text)
		top := Settings{
			Interval: 10 * time.Second, RPO: 15 * time.Minute, Retain: 168 * time.Hour, Priority: 1,
			GuardRows: 50, GuardReplaced: 50, GuardHistory: 50, GuardColumns: true, GuardNames: true,
			History: 36 * time.Hour, SkipBrokenSnapshots: true,
		}
		urgent := top
		urgent.Priority, urgent.History, urgent.SkipBrokenSnapshots = 5, 0, false
		merged := urgent
		merged.RPO = 90 * time.Minute
		equal(t, got, &Config{
			Prune: Prune{Every: time.Hour},
			Source: Source{
				Catalog:  Properties{"type": "sql", "uri": "sqlite:///" + folder + "/prod.db", "warehouse": "file://" + folder + "/prod"},
				Storage:  Properties{"s3.region": "us-east-1", "gcs.keypath": folder + "/keys/gcs.json"},
				ReadFrom: map[string]string{"hdfs://old/w": "file://" + folder + "/mount"},
				Allow:    []string{"s3a://shared", "file:///home/u/extra"},
			},
			Destination: Destination{
				Catalog:   Properties{"type": "hadoop", "warehouse": "file://" + folder + "/dr"},
				Storage:   Properties{"s3.region": "us-west-2", "gcs.keypath": folder + "/keys/gcs.json"},
				Warehouse: "file://" + folder + "/dr",
			},
			Tables: []Rule{
				{Match: "sales.*", Settings: top},
				{Match: "!sales.tmp_*", Settings: top},
				{Match: "sales.café", As: "dr.cafe", Settings: urgent},
				{Match: "hr.*", As: "dr.*", Settings: merged},
			},
			State:      folder + "/icemirror.db",
			Transfer:   Transfer{ServerSideCopy: true, Memory: 512 << 20, Concurrency: 8, Bandwidth: 100_000_000},
			Settings:   top,
			Listen:     "127.0.0.1:9464",
			SigningKey: "/home/u/audit.key",
		})
	}
}

func TestBlockPastedFromPyIceberg(t *testing.T) {
	c, folder := mustLoad(t, destination+tables+`source:
  storage: {s3.region: eu-west-1}
  catalog:
    catalog:
      prod:
        uri: https://rest/api
        warehouse: analytics
        ids: {a: 007, b: 1e5, c: 123456789012345678901234, d: True, e: 2024-01-02, f: [x, 1.10]}
        blank:
        ssl: {cabundle: ca.pem}
        s3: {region: us-east-1, endpoint: "http://minio:9000"}
`)
	equal(t, c.Source.Catalog, Properties{
		"name": "prod", "type": "rest", "uri": "https://rest/api", "warehouse": "analytics",
		"ids.a": "007", "ids.b": "1e5", "ids.c": "123456789012345678901234", "ids.d": "True", "ids.e": "2024-01-02", "ids.f": "x,1.10",
		"ssl.cabundle": folder + "/ca.pem", "s3.region": "us-east-1", "s3.endpoint": "http://minio:9000",
	})
	equal(t, c.Source.Storage, Properties{"s3.region": "eu-west-1", "s3.endpoint": "http://minio:9000"})
}

func TestVariablesNeverBecomeYAML(t *testing.T) {
	t.Setenv("TRICKY", "a: [b] # ${C}\n'")
	t.Setenv("EVERY", "1m")
	c, _ := mustLoad(t, destination+tables+`interval: ${EVERY}
source:
  catalog:
    type: glue
    a: ${TRICKY}
    b: pa$$word$ $EVERY $${EVERY} ${EVERY}
`)
	equal(t, c.Source.Catalog, Properties{"type": "glue", "a": "a: [b] # ${C}\n'", "b": "pa$$word$ $EVERY ${EVERY} 1m"})
	equal(t, c.Interval, time.Minute)
}

func TestAVariableLosesItsLastLineBreak(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2\r\n")
	c, _ := mustLoad(t, destination+tables+"source: {catalog: {uri: 'postgresql://me:${PASSWORD}@db/ice'}}")
	equal(t, c.Source.Catalog["uri"], "postgresql://me:hunter2@db/ice")
}

func TestDatabaseURIs(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	l := &loader{folder: "/etc/50% x"}
	for given, want := range map[string]string{
		"sqlite:///c.db":                   "sqlite:////etc/50% x/c.db",
		"sqlite://c.db":                    "sqlite:////etc/50% x/c.db",
		"sqlite:c.db":                      "sqlite:////etc/50% x/c.db",
		"c.db":                             "sqlite:////etc/50% x/c.db",
		"sqlite+pysqlite:///../c.db?a=b":   "sqlite:////etc/c.db?a=b",
		"sqlite:////srv/c.db":              "sqlite:////srv/c.db",
		"sqlite:///~/c.db":                 "sqlite:////home/u/c.db",
		"jdbc:sqlite:/srv/c.db":            "sqlite:////srv/c.db",
		"jdbc:sqlite:file:a%20b.db":        "sqlite:////etc/50% x/a b.db",
		"file:///srv/c.db":                 "sqlite:////srv/c.db",
		"sqlite:///:memory:":               "sqlite:///:memory:",
		"jdbc:postgresql://host/db":        "jdbc:postgresql://host/db",
		"user:password@tcp(host:3306)/db":  "user:password@tcp(host:3306)/db",
		"host=db password=x sslcert=/a.pm": "host=db password=x sslcert=/a.pm",
	} {
		if got, err := l.databaseURI(given); got != want || err != nil {
			t.Errorf("databaseURI(%q) = %q, %v; want %q", given, got, err, want)
		}
	}
}

func TestLoadStorageNeedsNoCatalog(t *testing.T) {
	c, err := LoadStorage(write(t, "source:\n  catalog:\n    token: ${ICEMIRROR_UNSET}\n    s3.region: a\ndestination: {storage: {s3.region: b}}"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []Properties{c.Source.Storage, c.Destination.Storage}, []Properties{{"s3.region": "a"}, {"s3.region": "b"}})
	if _, err := LoadStorage(write(t, "source: {storage: {s3.region: '${ICEMIRROR_UNSET}'}}")); err == nil {
		t.Error("an unset variable under storage was accepted")
	}
}

func TestLoadDestinationOutlivesTheSource(t *testing.T) {
	for text, problem := range map[string]string{
		"source: {catalog: {type: glue}, storage: {s3.secret-access-key: '${ICEMIRROR_UNSET}'}}\n": "ICEMIRROR_UNSET",
		"": "source.catalog is missing",
	} {
		c, err := LoadDestination(write(t, text+destination+tables))
		if err != nil || c.SourceProblem == nil || !strings.Contains(c.SourceProblem.Error(), problem) {
			t.Fatalf("got %+v, %v; want the problem %q", c, err, problem)
		}
		equal(t, c.Source, Source{})
		equal(t, c.Destination.Warehouse, "s3://dr/w")
	}
	if _, err := LoadDestination(write(t, sides+tables+"state: ${ICEMIRROR_UNSET}")); err == nil {
		t.Error("an unset variable outside source was accepted")
	}
}

func TestOneEndpointUnderTwoKeysIsNotApart(t *testing.T) {
	c := Config{
		Source:      Source{Storage: Properties{"gcs.service.host": "http://gcs/"}},
		Destination: Destination{Storage: Properties{"gcs.endpoint": "http://gcs"}, Warehouse: "gs://dr/w"},
	}
	equal(t, c.Apart(), false)
	c.Source.Storage = nil
	equal(t, c.Apart(), true)
}

func TestSidesThatOnlyLookAlikeAreAccepted(t *testing.T) {
	const hadoop = "source: {catalog: {type: hadoop, warehouse: 's3://b/w'}}\n"
	for _, text := range []string{
		hadoop + "destination: {catalog: {type: hadoop}, warehouse: 's3://b/w2'}\n" + tables,
		hadoop + "destination: {catalog: {type: hadoop, warehouse: 's3://b/w'}, storage: {s3.endpoint: 'http://dr'}}\n" + tables,
		source + "destination: {catalog: {type: glue, glue.region: b}, warehouse: dr}\n" + tables,
		source + "destination: {catalog: {type: glue}, warehouse: dr}\ntables: [{match: '*', as: dr.*}, '!dr.*']",
	} {
		mustLoad(t, text)
	}
}

func TestAFileThatIsTooLargeForAConfigIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "icemirror.yaml")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 3<<30)); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "larger than the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}
