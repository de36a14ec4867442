package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/test/reporttest"
)

func TestALargeRunIsReportedInPartsThatEachHaveItsVerdict(t *testing.T) {
	s := newSite(t)
	p, r := s.publisher(s.dir), failing(7)
	p.partBytes = 4000
	published, err := p.Publish(t.Context(), r)
	must(t, err)

	var parts []*Report
	var tables []Table
	for stored, err := range p.chain.All(t.Context()) {
		must(t, errors.Join(err, stored.Err))
		reporttest.Validate(t, stored.Path)
		parts, tables = append(parts, stored.Report), append(tables, stored.Report.Tables...)
	}
	if diff := cmp.Diff(r.Tables, tables); diff != "" || len(parts) < 3 {
		t.Fatalf("%d parts have other tables than the run:\n%s", len(parts), diff)
	}
	for i, part := range parts {
		place := fmt.Sprintf("%d of %d", i+1, len(parts))
		if part.Verdict != Fail || part.Fact(PartLabel) != place || !strings.HasPrefix(part.Summary, r.Summary) {
			t.Errorf("part %s: %s, %q, %v", place, part.Verdict, part.Summary, part.Facts)
		}
	}
	if published.Number != 1 || r.Seal != parts[0].Seal || parts[0].Tables[0].Verdict != Fail {
		t.Errorf("%+v does not lead to the table that failed", published)
	}
	if standings, err := p.chain.Standings(t.Context()); len(standings) != len(r.Tables) {
		t.Errorf("%d tables have a standing: %v", len(standings), err)
	}
	for _, folder := range []string{s.folder(), s.dir} {
		if got := s.check(folder); got != "pass" {
			t.Errorf("%s: %s", folder, got)
		}
	}
}

func TestAReportThatCouldNotBeReadBackStaysOutOfTheChain(t *testing.T) {
	s := newSite(t)
	made := files{json: []byte("{}"), page: make([]byte, limit.File.Bytes()+1)}
	if _, err := s.publisher("").chain.store(t.Context(), made, 1); !errors.Is(err, limit.ErrExceeded) || len(s.store.Calls()) > 0 {
		t.Errorf("%v, after %d calls", err, len(s.store.Calls()))
	}
}

// BenchmarkLargeReport fails unless a drill of 100,000 tables, whose entries are the longest, can be read back.
func BenchmarkLargeReport(b *testing.B) {
	s, r := newSite(b), passing(100_000)
	r.Kind = Drill
	var steps []Step
	for _, name := range []string{"compare with receipts", "check structure", "register clone", "scan", "write", "read back", "clean up"} {
		steps = append(steps, Step{name, Pass, 123_456_789, "1200 rows"})
	}
	for i := range r.Tables {
		r.Tables[i].Steps, r.Tables[i].Recovery = steps, &Recovery{Took: 123_456_789}
	}
	s.publish(r, "")
	if got := s.check(s.folder()); got != "pass" {
		b.Fatal(got)
	}
	paths, err := filepath.Glob(filepath.Join(s.folder(), "*"))
	must(b, err)
	for _, path := range paths {
		info, err := os.Stat(path)
		must(b, err)
		must(b, limit.File.Check(info.Size()))
		if !strings.HasSuffix(path, signatureSuffix) {
			fmt.Printf("%s: %d MiB\n", info.Name(), info.Size()>>20)
		}
	}
}
