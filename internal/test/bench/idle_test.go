//go:build interop

package bench_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/internal/test/testbed"
	"github.com/icemirror/icemirror/replicate"
)

const (
	idleInterval      = 10 * time.Second
	idleNamespaceSize = 1000
	idleCommitsAtMost = 200
	// In so many intervals, each task that goes through all tables has its turn, but for the count of unselected ones.
	idleIntervals = 30
)

// BenchmarkIdleEstate has `run` follow 100,000 tables between two PostgreSQL catalogs.
// It measures five idle minutes with a scrape and a probe in each interval, then each route once,
// and then how soon commits to 200 of the tables arrive.
func BenchmarkIdleEstate(b *testing.B) {
	estate := newIdleEstate(b, scaled(100_000))
	seed := testbed.Command(testbed.Binary(b), "sync", "-c", estate.config)
	// The seed is only the set-up, and may trade memory for time.
	seed.Env = append(seed.Env, "GOGC=400")
	seeding, _ := measure(b, seed)
	b.ReportMetric(seeding.cpu.Seconds(), "seed-CPU-s")
	estate.follow(b)
}

type idleEstate struct {
	config  string
	address testbed.Address
	size    int
	// written are the tables that get a commit.
	written []*tabletest.Table
}

// newIdleEstate makes tables with no rows and one version each. They take 30 KiB each in /dev/shm, where fsync is free.
func newIdleEstate(b *testing.B, size int) *idleEstate {
	folder, err := os.MkdirTemp("/dev/shm", "icemirror-bench-")
	must(b, err)
	b.Cleanup(func() { must(b, os.RemoveAll(folder)) })
	from, to := testbed.Postgres(b), testbed.Postgres(b)
	source, err := sql.Open(b.Context(), from)
	must(b, err)
	b.Cleanup(func() { must(b, source.Close()) })

	e := &idleEstate{config: filepath.Join(folder, "icemirror.yaml"), address: testbed.FreeAddress(b), size: size}
	disk := local.New()
	var rows [][]any
	for i := range size {
		name := catalog.Name{Namespace: []string{fmt.Sprintf("department_%03d", i/idleNamespaceSize)}, Table: fmt.Sprintf("orders_%06d", i)}
		location := "file://" + folder + "/source/" + name.String()
		if i%max(size/idleCommitsAtMost, 1) == 0 && len(e.written) < idleCommitsAtMost {
			e.written = append(e.written, tabletest.New(b, disk, location, tabletest.Options{Catalog: source, Name: name}))
			continue
		}
		table := tabletest.New(b, disk, location, tabletest.Options{})
		rows = append(rows, []any{"default", name.Namespace[0], name.Table, table.MetadataLocation(), "TABLE"})
	}
	registerAll(b, from["uri"], rows)
	must(b, os.WriteFile(e.config, fmt.Appendf(nil, `source:
  catalog: {type: sql, uri: %q}
destination:
  catalog: {type: sql, uri: %q}
  warehouse: file://%s/destination
tables: ["*"]
interval: %s
listen: %s
`, from["uri"], to["uri"], folder, idleInterval, e.address), 0o600))
	return e
}

// registerAll adds tables to a catalog in one statement, where the catalog's own code would take four for each.
func registerAll(b *testing.B, uri string, rows [][]any) {
	conn, err := pgx.Connect(b.Context(), uri)
	must(b, err)
	defer conn.Close(b.Context())
	columns := []string{"catalog_name", "table_namespace", "table_name", "metadata_location", "iceberg_type"}
	_, err = conn.CopyFrom(b.Context(), pgx.Identifier{"iceberg_tables"}, columns, pgx.CopyFromRows(rows))
	must(b, err)
}

func (e *idleEstate) follow(b *testing.B) {
	run := testbed.Command(testbed.Binary(b), "run", "--json", "-c", e.config)
	results, err := run.StdoutPipe()
	must(b, err)
	must(b, run.Start())
	pid := run.Process.Pid
	peak := watchMemory(pid)
	defer func() {
		b.ReportMetric(float64(peak())/mib, "peak-MiB")
		must(b, run.Process.Signal(syscall.SIGTERM))
		must(b, run.Wait())
	}()

	e.awaitProtection(b)
	b.ReportMetric(processCPU(pid).Seconds(), "start-CPU-s")
	// The first look for each replica's metadata file follows its first poll.
	time.Sleep(2 * idleInterval)
	idle := measureWork(b, pid, func() { e.stayIdle(b) })
	b.ReportMetric(100*idle.cpu.Seconds()/idle.wall.Seconds(), "idle-%core")
	b.ReportMetric(float64(idle.peak)/mib, "idle-MiB")

	for route, metric := range map[string]string{"/": "console-s", "/metrics": "metrics-s", "/status.json": "status-s"} {
		began := time.Now()
		_, err := e.get(route)
		must(b, err)
		b.ReportMetric(time.Since(began).Seconds(), metric)
	}
	var delays []time.Duration
	exclusively(b, func() { delays = e.commit(b, results) })
	b.ReportMetric(delays[len(delays)/2].Seconds(), "p50-s")
	b.ReportMetric(delays[(len(delays)*99+99)/100-1].Seconds(), "p99-s")
	b.ReportMetric(float64(e.size), "tables")
	b.ReportMetric(0, "ns/op")
}

func (e *idleEstate) get(route string) (string, error) {
	response, err := http.Get(e.address.URL() + route)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", route, response.Status)
	}
	return string(body), err
}

// stayIdle asks what Prometheus and a kubelet would, and fails unless every table stays protected.
func (e *idleEstate) stayIdle(b *testing.B) {
	for range idleIntervals {
		time.Sleep(idleInterval)
		_, err := e.get("/healthz")
		must(b, err)
		if !e.isProtected(b) {
			b.Error("an idle table was not protected")
		}
	}
}

func (e *idleEstate) isProtected(b *testing.B) bool {
	metrics, err := e.get("/metrics")
	must(b, err)
	return strings.Contains(metrics, fmt.Sprintf("icemirror_tables{protection=\"protected\"} %d\n", e.size))
}

func (e *idleEstate) awaitProtection(b *testing.B) {
	for deadline := time.Now().Add(time.Hour); time.Now().Before(deadline); {
		time.Sleep(idleInterval)
		if e.isProtected(b) {
			return
		}
	}
	b.Fatal("not all tables became protected")
}

// commit spreads the commits over two intervals, and returns how long each took to be published, shortest first.
func (e *idleEstate) commit(b *testing.B, results io.Reader) (delays []time.Duration) {
	type arrival struct {
		replicate.Result
		at time.Time
	}
	arrivals := make(chan arrival, len(e.written))
	go func() {
		defer close(arrivals)
		lines := json.NewDecoder(results)
		for range e.written {
			var result replicate.Result
			if lines.Decode(&result) != nil {
				return
			}
			arrivals <- arrival{result, time.Now()}
		}
	}()
	committed := map[string]time.Time{}
	for _, table := range e.written {
		committed[table.Options.Name.String()] = time.Now()
		table.Append(1)
		time.Sleep(2 * idleInterval / time.Duration(len(e.written)))
	}
	for a := range arrivals {
		if a.Status != replicate.Synced || a.FilesCopied == 0 {
			b.Fatalf("%+v", a.Result)
		}
		delays = append(delays, a.at.Sub(committed[a.Table]))
	}
	if len(delays) != len(e.written) {
		b.Fatalf("%d of %d commits arrived", len(delays), len(e.written))
	}
	slices.Sort(delays)
	return delays
}
