package verify_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/oversized"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/verify"
)

func TestMetadataPastTheLimitIsNotTakenForLost(t *testing.T) {
	if _, err := replica.Parse(oversized.Zstd(129)); !errors.Is(err, limit.ErrExceeded) || replica.IsLost(err) {
		t.Errorf("got %v", err)
	}
}

func TestAReplicaThatWasOverwrittenPastALimitIsRepaired(t *testing.T) {
	for name, overwrite := range map[string]func(path string) error{
		"inflating": func(path string) error { return os.WriteFile(path, oversized.Zstd(3000), 0o600) },
		"plain":     func(path string) error { return os.Truncate(path, 3<<30) },
	} {
		pair := passtest.New(t)
		table := pair.Table("sales.orders", tabletest.Options{})
		table.Append(1)
		pair.Sync("sales.orders", replication.Synced)
		if err := overwrite(strings.TrimPrefix(pair.Pointer("sales.orders"), "file://")); err != nil {
			t.Fatal(err)
		}
		if result, err := verify.Run(t.Context(), pair.ConfigFile(""), verify.Options{}); err != nil || result.Verdict != verify.Fail {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
		if _, err := verify.Run(t.Context(), pair.ConfigFile(""), verify.Options{Repair: true}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		pair.Expect("sales.orders", table.State())
	}
}
