//go:build interop

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/verify"
)

// BenchmarkManyVersions prints the bytes that each command must read, since those grow with the square of the versions.
func BenchmarkManyVersions(b *testing.B) {
	few, many := ofVersions(b, scaled(200)), ofVersions(b, scaled(2000))
	for _, s := range []sized{few, many} {
		fmt.Printf("%s: %.1f MiB of metadata files, and %.1f MiB of manifest lists and manifests\n",
			s.name, s.mibOf(b, "metadata/*.metadata.json"), s.mibOf(b, "_rewritten/metadata/*.avro"))
	}
	compareSizes(b, "prune --dry-run", sized.planPrune, few, many)
	compareSizes(b, "verify", sized.verifyStructure, few, many)
}

func BenchmarkLargeMetadata(b *testing.B) {
	size := scaled(100_000_000)
	for _, s := range []sized{ofSnapshotBytes(b, size), ofSchemaBytes(b, size)} {
		compareSizes(b, fmt.Sprintf("verify with %.1f MiB of metadata", s.mibOf(b, "metadata/*.metadata.json")), sized.verifyStructure, s)
	}
}

// unwatched is an empty table, and an engine that remembers none of its calls.
func unwatched(b *testing.B, name string, files int) sized {
	pair := passtest.New(b)
	s := sized{pair, name, pair.Table(tableName, tabletest.Options{}), pair.ConfigFile(""), files}
	s.useEngine(s.stateFile())
	return s
}

func (s sized) useEngine(stateFile string) {
	s.Engine = s.NewEngine(stateFile)
	s.Engine.Source.Store, s.Engine.Destination.Store = s.Disk, s.Disk
}

// handOver makes a last pass, and leaves the state file to the commands.
func (s sized) handOver(t testing.TB) sized {
	s.Sync(tableName, replication.Synced)
	must(t, s.Engine.Destination.Index.Close())
	return s
}

// ofVersions has a recovery point for each append, and expires no snapshot.
func ofVersions(b *testing.B, versions int) sized {
	s := unwatched(b, fmt.Sprintf("%d versions", versions), versions)
	// The guards would read each version once more, and find nothing.
	s.Settings.GuardRows, s.Settings.GuardHistory, s.Settings.GuardColumns = 0, 0, false
	s.table.AppendSynthetic(tabletest.Synthetic{Files: 1})
	for range versions - 1 {
		s.Sync(tableName, replication.Synced)
		s.table.AppendSynthetic(tabletest.Synthetic{Files: 1})
	}
	return s.handOver(b)
}

// sparkSummary is what Spark adds to the totals in a snapshot's summary.
const sparkSummary = `"spark.app.id":"application_1767225600000_0042","app-id":"application_1767225600000_0042",` +
	`"app-name":"orders-stream","spark.sql.streaming.queryId":"0b1c9f6e-52a7-4c1d-9a53-7d0e8f3b6c24",` +
	`"spark.sql.streaming.epochId":"104233","changed-partition-count":"1","manifests-created":"1","manifests-kept":"87",` +
	`"manifests-replaced":"0","engine-name":"spark","engine-version":"4.1.0",` +
	`"iceberg-version":"Apache Iceberg 1.12.0 (commit 0000000000000000000000000000000000000000)",`

// ofSnapshotBytes has a metadata file of about that size, from snapshots that each have a manifest list.
func ofSnapshotBytes(b *testing.B, size int) sized {
	const bytesPerSnapshot = 1000
	s := unwatched(b, "snapshots", 1)
	s.table.AppendSynthetic(tabletest.Synthetic{Files: 1, Snapshots: size / bytesPerSnapshot})
	s.table.EditMetadata(func(fields map[string]json.RawMessage) {
		fields["snapshots"] = []byte(strings.ReplaceAll(string(fields["snapshots"]), `"summary":{`, `"summary":{`+sparkSummary))
	})
	return s.handOver(b)
}

// ofSchemaBytes has a metadata file of about that size, from versions of a wide schema.
func ofSchemaBytes(b *testing.B, size int) sized {
	s := unwatched(b, "schemas", 1)
	s.table.AppendSynthetic(tabletest.Synthetic{Files: 1, StatsColumns: 1000})
	s.table.EditMetadata(func(fields map[string]json.RawMessage) {
		var schemas []map[string]json.RawMessage
		must(b, json.Unmarshal(fields["schemas"], &schemas))
		columns := schemas[len(schemas)-1]["fields"]
		for range size / len(columns) {
			id := fmt.Append(nil, len(schemas))
			schemas = append(schemas, map[string]json.RawMessage{"type": []byte(`"struct"`), "schema-id": id, "fields": columns})
		}
		var err error
		fields["schemas"], err = json.Marshal(schemas)
		must(b, err)
	})
	return s.handOver(b)
}

// mibOf sums the sizes of the replica's files that match a pattern.
func (s sized) mibOf(t testing.TB, pattern string) (sum float64) {
	paths, err := filepath.Glob(filepath.Join(s.Folder, "destination", "*", "*", pattern))
	must(t, err)
	for _, path := range paths {
		info, err := os.Stat(path)
		must(t, err)
		sum += float64(info.Size()) / mib
	}
	return sum
}

func (s sized) verifyStructure(t testing.TB) usage {
	u, result := icemirror[verify.Result](t, s.config, "verify")
	if result.Verdict != verify.Pass || result.Tables[0].Files < int64(s.files) {
		t.Fatalf("%+v", result)
	}
	return u
}

func (s sized) planPrune(t testing.TB) usage {
	u, result := icemirror[struct {
		Tables []struct {
			Kept int `json:"points_kept"`
		}
	}](t, s.config, "prune", "--dry-run")
	if len(result.Tables) != 1 || result.Tables[0].Kept != s.files {
		t.Fatalf("want a point kept for each of %d files, got %+v", s.files, result)
	}
	return u
}
