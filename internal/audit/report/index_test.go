package report

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
)

func TestOldDamageOutlastsALostIndex(t *testing.T) {
	chain := Chain{Store: local.New(), Warehouse: t.TempDir()}
	must(t, os.MkdirAll(chain.folder(), 0o755))
	damaged := Table{
		Name: "s.t", Verdict: Fail, Identity: Identity{Folder: "t"},
		Details: Details{Findings: []Finding{{Severity: Problem, Code: "wrong-bytes", Path: "f"}}},
	}
	const reports = catchUpLimit + 5
	var digest string
	for number := int64(1); number <= reports; number++ {
		r := Report{Format: format, Kind: Verify, Seal: Seal{Name: "report", Number: number}}
		if number == 1 {
			r.Tables = []Table{damaged}
		}
		data, err := json.Marshal(r)
		must(t, err)
		must(t, os.WriteFile(chain.path(number), data, 0o600))
		digest = store.SHA256(data)
	}
	expectDamage := func(when string) {
		t.Helper()
		standings, err := chain.Standings(t.Context())
		must(t, err)
		if open := standings.Of(damaged.Identity, "", damaged.Name).Damage; len(open) != 1 {
			t.Errorf("%s, the open damage is %+v", when, open)
		}
	}
	expectDamage("with no index")

	publisher, err := NewPublisher(&config.Config{Destination: config.Destination{Warehouse: chain.Warehouse}}, chain.Store, "")
	must(t, err)
	for i, indexed := range []int64{catchUpLimit, reports + 2} {
		r := &Report{Kind: Drill}
		published, err := publisher.Publish(t.Context(), r)
		must(t, err)
		if want := reports + int64(i) + 1; r.Seal.Number != want || r.Seal.Previous != digest {
			t.Errorf("the seal is %+v, want the number %d after %s", r.Seal, want, digest)
		}
		digest = published.SHA256
		stored, err := chain.storedIndex(t.Context())
		must(t, err)
		if stored.Head != indexed {
			t.Errorf("the index reaches report %d, want %d", stored.Head, indexed)
		}
		expectDamage("after a publisher has saved the index")
	}
}
