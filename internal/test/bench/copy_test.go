//go:build interop

package bench_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/router"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/internal/test/testbed"
)

const (
	tableName = "bench.table"
	latency   = 70 * time.Millisecond
)

var tuned = strings.Fields("--transfers 32 --checksum --fast-list --s3-no-head --s3-no-check-bucket --no-check-dest")

func BenchmarkSmallFiles(b *testing.B) {
	for _, thousands := range []int{2, 20} {
		b.Run(fmt.Sprintf("%dk", thousands), func(b *testing.B) {
			load := tabletest.Synthetic{Files: scaled(thousands * 1000), FileSize: 16 << 10, StatsColumns: 20, FilesPerManifest: 1000}
			nearAndFar(b, load, raceSmallFiles)
		})
	}
}

func raceSmallFiles(b *testing.B, r race) {
	contenders := []contender{r.rclone("rclone tuned", tuned...)}
	for _, p := range processors() {
		contenders = append(contenders, r.icemirror(p))
	}
	results := compare(b, r.title(), contenders...)
	for i, p := range processors() {
		rclone, ours := results[0], results[1+i]
		printRatio("speed against rclone"+p.suffix, "1.25 or more", func(round int) float64 {
			return rclone[round].wall.Seconds() / ours[round].wall.Seconds()
		})
		printRatio("CPU against rclone"+p.suffix, "0.5 or less", func(round int) float64 {
			return ours[round].cpu.Seconds() / rclone[round].cpu.Seconds()
		})
	}
}

func BenchmarkLargeFiles(b *testing.B) {
	nearAndFar(b, tabletest.Synthetic{Files: scaled(16), FileSize: 128 * mib}, raceLargeFiles)
}

// raceLargeFiles sets icemirror against a floor: rclone's time, plus that of the SHA-256 which rclone does not compute.
func raceLargeFiles(b *testing.B, r race) {
	contenders := []contender{r.rclone("rclone tuned", tuned...)}
	for _, p := range processors() {
		contenders = append(contenders, r.icemirror(p), bareSHA256(p, r.load.Files, r.load.FileSize))
	}
	results := compare(b, r.title(), contenders...)
	for i, p := range processors() {
		rclone, ours, hashing := results[0], results[1+2*i], results[2+2*i]
		printRatio("speed against the floor"+p.suffix, "0.95 or more", func(round int) float64 {
			return (rclone[round].wall + hashing[round].wall).Seconds() / ours[round].wall.Seconds()
		})
		printRatio("speed against rclone"+p.suffix, "none", func(round int) float64 {
			return rclone[round].wall.Seconds() / ours[round].wall.Seconds()
		})
	}
}

func BenchmarkHugeFile(b *testing.B) {
	nearAndFar(b, tabletest.Synthetic{Files: 1, FileSize: int64(scaled(4096)) * mib}, func(b *testing.B, r race) {
		compare(b, r.title(), r.icemirror(processor{}), r.rclone("rclone tuned", tuned...), r.rclone("rclone default"))
	})
}

// race is one table in MinIO. Each run copies it to a second MinIO, which is new and empty.
type race struct {
	load    tabletest.Synthetic
	catalog string
	source  map[string]string
	delay   time.Duration
}

// nearAndFar makes the table, and runs the race with no delay and then with one.
func nearAndFar(b *testing.B, load tabletest.Synthetic, run func(*testing.B, race)) {
	pair := passtest.New(b)
	r := race{load: load, catalog: filepath.Join(pair.Folder, "source.db"), source: testbed.MinIO(b, "production")}
	options := tabletest.Options{Catalog: pair.Source.Catalog.Catalog, Name: pair.Name(tableName)}
	tabletest.New(b, open(b, r.source), "s3://production/table", options).AppendSynthetic(load)

	b.Run("near", func(b *testing.B) { run(b, r) })
	r.delay = latency
	b.Run("far", func(b *testing.B) { run(b, r) })
}

func (r race) title() string {
	return fmt.Sprintf("%d x %s, S3 to S3, %s added to each round trip", r.load.Files, humanize.IBytes(uint64(r.load.FileSize)), r.delay)
}

func open(t testing.TB, storage map[string]string) store.Store {
	files, err := router.New(storage)
	must(t, err)
	return files
}

// contender gives run the two sides' settings, and then checks that the data arrived.
func (r race) contender(name string, run func(t testing.TB, source, destination map[string]string) usage) contender {
	return contender{name, func(t testing.TB) usage {
		destination := testbed.MinIO(t, "recovery")
		u := run(t, r.route(t, r.source), r.route(t, destination))
		arrived := 0
		must(t, open(t, destination).List(t.Context(), "s3://recovery/warehouse", "", func(object store.Object) error {
			if isData(object.Path) && object.Size == r.load.FileSize {
				arrived++
			}
			return nil
		}))
		if arrived != r.load.Files {
			t.Fatalf("%s copied %d of %d files", name, arrived, r.load.Files)
		}
		return u
	}}
}

func isData(path string) bool { return strings.HasSuffix(path, ".parquet") }

func (r race) route(t testing.TB, storage map[string]string) map[string]string {
	if r.delay > 0 {
		storage = maps.Clone(storage)
		storage["s3.endpoint"] = distant(t, storage["s3.endpoint"], r.delay)
	}
	return storage
}

func (r race) icemirror(p processor) contender {
	return r.contender("icemirror"+p.suffix, func(t testing.TB, source, destination map[string]string) usage {
		config := filepath.Join(t.TempDir(), "icemirror.yaml")
		must(t, os.WriteFile(config, fmt.Appendf(nil, `source:
  catalog: {type: sql, uri: "sqlite:///%s"}
  storage: %s
destination:
  catalog: {type: sql, uri: "sqlite:///destination.db"}
  storage: %s
  warehouse: s3://recovery/warehouse
tables: ["*"]
`, r.catalog, asJSON(t, source), asJSON(t, destination)), 0o600))
		t.Setenv("GODEBUG", p.godebug)
		return syncFiles(t, config, r.load.Files)
	})
}

func asJSON(t testing.TB, storage map[string]string) []byte {
	text, err := json.Marshal(storage)
	must(t, err)
	return text
}

func (r race) rclone(name string, flags ...string) contender {
	return r.contender(name, func(t testing.TB, source, destination map[string]string) usage {
		// As deep as the replica, since MinIO spends time on each level.
		const folder = "to:recovery/warehouse/bench/table"
		cmd := testbed.Command(testbed.Tool(t, "rclone"),
			slices.Concat([]string{"copy", "from:production/table", folder, "--config", os.DevNull}, flags)...)
		cmd.Env = slices.Concat(cmd.Env, remote("FROM", source), remote("TO", destination))
		u, _ := measure(t, cmd)
		return u
	})
}

func remote(name string, storage map[string]string) []string {
	prefix := "RCLONE_CONFIG_" + name + "_"
	return []string{
		prefix + "TYPE=s3", prefix + "PROVIDER=Minio", prefix + "ENDPOINT=" + storage["s3.endpoint"],
		prefix + "ACCESS_KEY_ID=" + storage["s3.access-key-id"], prefix + "SECRET_ACCESS_KEY=" + storage["s3.secret-access-key"],
	}
}
