package report

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/internal/store/spy"
)

const (
	secret = "wJalr/K7MDENG+bPxRfi"
	markup = `</td><script>document.title="ran"</script><img src=x>`
	day    = 24 * time.Hour
)

var began = time.Date(2026, 4, 1, 9, 30, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// site is a warehouse, a local folder and a key.
type site struct {
	t     testing.TB
	cfg   *config.Config
	store *spy.Store
	dir   string
	keys  []ed25519.PublicKey
}

func newSite(t testing.TB) *site {
	s := &site{t: t, cfg: config.Default(), store: spy.New(local.New()), dir: t.TempDir()}
	s.cfg.Destination = config.Destination{Warehouse: t.TempDir(), Storage: config.Properties{"s3.secret-access-key": secret}}
	s.newKey()
	return s
}

func (s *site) newKey() {
	s.cfg.SigningKey = filepath.Join(s.t.TempDir(), "audit.key")
	key, err := GenerateKey(s.cfg.SigningKey)
	must(s.t, err)
	s.keys = append(s.keys, key)
}

func (s *site) publisher(dir string) *Publisher {
	p, err := NewPublisher(s.cfg, s.store, dir)
	must(s.t, err)
	return p
}

func (s *site) publish(r *Report, dir string) Published {
	s.t.Helper()
	published, err := s.publisher(dir).Publish(s.t.Context(), r)
	must(s.t, err)
	return published
}

func (s *site) folder() string { return Folder(s.cfg.Destination.Warehouse) }

// check gives the verdict and then the codes of the findings.
func (s *site) check(folder string) string {
	s.t.Helper()
	checked, err := Check(s.t.Context(), local.New(), folder, s.keys)
	must(s.t, err)
	return sketchOf(checked)
}

func sketchOf(checked Checked) string {
	words := []string{string(checked.Verdict)}
	for _, finding := range checked.Findings {
		words = append(words, finding.Code)
	}
	return strings.Join(words, " ")
}

func passing(tables int) *Report {
	r := &Report{Kind: Verify, Started: began, Ended: began.Add(83 * time.Second), Scope: Scope{Level: "content", Method: []string{"Every file was read."}}}
	for i := range tables {
		name := fmt.Sprintf("sales.orders_%03d", i)
		file := "s3://acme-dr/warehouse/sales/" + name + "/metadata/00042-5f1e0c52-8a3b-4e0f-9c7d-2b6a41d0e9aa.metadata.json"
		r.Coverage = append(r.Coverage, Coverage{Table: name, State: Protected})
		r.Tables = append(r.Tables, Table{
			Name: name, Source: name, Verdict: Pass, Lag: knownLag(4*time.Second, 15*time.Minute, began),
			Identity: Identity{fmt.Sprintf("5f1e0c52-8a3b-4e0f-9c7d-%012d", i), "s3://recovery/table", new(int64(1<<62 + 1)), file, store.SHA256([]byte(name)), file, store.SHA256(nil), 130, store.SHA256(nil)},
			Totals:   Totals{Snapshots: 42, Files: 1830, Bytes: 9 << 30, FilesHashed: 1830, BytesHashed: 9 << 30},
			Details:  Details{NotChecked: []string{"No rows were scanned."}},
		})
	}
	return r
}

// failing has its troubles in its last tables.
func failing(tables int) *Report {
	r := passing(tables)
	r.Scope.Sample, r.Scope.Requested = &Sample{0.1, 1 << 63}, []string{"sales.*"}
	bad, gappy := &r.Tables[tables-1], &r.Tables[tables-2]
	path := "s3://acme-dr/warehouse/data/" + strings.Repeat("a_very_long_partition_value", 9) + ".parquet"
	bad.Name, bad.Lag = "sales."+markup, knownLag(3*time.Hour, 15*time.Minute, began)
	bad.Findings = []Finding{{Problem, "missing-file", path, "The file is missing.", true}, {Problem, "wrong-digest", path, "Its SHA-256 is not the receipt's. " + markup, false}}
	bad.Repairs = []Repair{{Path: path, From: path, SHA256: store.SHA256(nil)}, {Path: path, Error: "denied with " + secret}}
	gappy.Verdict, gappy.Lag, gappy.NotChecked = Incomplete, UnknownLag("the source did not answer", time.Hour), []string{"The rows of ORC files."}
	gappy.Totals.Rows, gappy.Totals.RowsDigest = new(int64(1200)), "9f3c"
	r.Coverage[tables-1] = Coverage{bad.Name, Late, "It lacks a commit that is 3 hours old."}
	r.Coverage = append(r.Coverage, Coverage{"sales.tmp", Excluded, "The config leaves it out."})
	return r
}

func drill() *Report {
	r := passing(1)
	r.Kind, r.Scope, r.Coverage = Drill, Scope{Offline: true}, nil
	r.Details = Details{Recovery: &Recovery{Duration(95 * time.Second), Duration(time.Minute)}, Facts: []Fact{{"Operator's note", markup}}}
	r.Tables[0].Recovery, r.Tables[0].Steps = r.Recovery, []Step{{"Scan the clone", Pass, Duration(1234 * time.Millisecond), "1,200 rows"}}
	r.Tables[0].Loss = &Loss{"One commit is missing.", began, []string{"snapshot 81"}, began}
	return r
}

// promotion has lost commits in its first table.
func promotion(tables int) *Report {
	r := passing(tables)
	r.Kind, r.Scope, r.Coverage, r.Facts = Promote, Scope{}, nil, Operator("INC-4711: "+markup)
	for i := range r.Tables {
		r.Tables[i].Facts = []Fact{{"Outcome", "promoted"}}
		r.Tables[i].Lag, r.Tables[i].Loss = nil, &Loss{Statement: "Nothing is known of the source since 09:30.", UnknownSince: began}
	}
	r.Tables[0].Loss.Missing = []string{"snapshot 81"}
	return r
}

// crowded has more exceptions and kinds of unchecked things than a sheet could hold, each at length.
func crowded() *Report {
	r := failing(40)
	long := strings.Repeat("and so on ", 60)
	for i := range 30 {
		r.Tables[i].Error = long
		r.Tables[i].NotChecked = []string{strings.Repeat("x", i+1) + ": " + long}
	}
	return r
}

func quarter() *Report {
	from := began.Truncate(day).Add(-90 * day)
	days := func(a, b float64) Span {
		return Span{from.Add(time.Duration(a * float64(day))), from.Add(time.Duration(b * float64(day)))}
	}
	outage, gap := days(41.3, 41.5), days(84, 90)
	h := &History{
		RPO: Duration(15 * time.Minute), Publishes: 712_000, WorstLag: new(outage.Length()), Peaks: make([]Duration, 120), Verifications: Tally{Passed: 84, LastPass: gap.From},
		Breaches: Stretches{1, outage.Length(), outage.Length(), []Span{outage}}, Gaps: Stretches{1, gap.Length(), gap.Length(), []Span{gap}},
		Apart: []Phase{{days(0, 3), "first seed"}}, Events: []Event{{outage.From, "held: " + markup, "receipt 9"}},
	}
	for i := 4; i < 112; i++ {
		h.Peaks[i] = Duration(time.Duration(2+i*i%17) * time.Second)
	}
	h.Peaks[55] = *h.WorstLag
	return &Report{
		Kind: Period, Started: began, Ended: began,
		Period: &Window{Span: days(0, 90), Verifications: h.Verifications, Reports: []Entry{{7, store.SHA256(nil), Drill, outage.To, Pass, "1 table: 1 passed.", drill().Recovery}}},
		Tables: []Table{{Name: "sales.orders", Verdict: Fail, History: h}, {Name: "sales.returns", Error: "access denied"}},
	}
}

func knownLag(behind, rpo time.Duration, observed time.Time) *Lag {
	return LagSince(observed.Add(-behind), rpo, observed)
}
