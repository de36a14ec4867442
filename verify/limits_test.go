package verify_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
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

func TestAnIndexOfReportsPastTheLimitIsMadeAgain(t *testing.T) {
	pair := passtest.New(t)
	pair.Table("sales.orders", tabletest.Options{}).Append(1)
	pair.Sync("sales.orders", replication.Synced)
	for range 2 {
		if result, err := verify.Run(t.Context(), pair.ConfigFile(""), verify.Options{}); err != nil || result.Verdict != verify.Pass {
			t.Fatalf("%+v, %v", result, err)
		}
		if err := os.Truncate(strings.TrimPrefix(pair.Destination.Warehouse, "file://")+"/_icemirror/reports/index", 3<<30); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAConfigPastALimitIsRefused(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	pair := passtest.New(t)
	for words, more := range map[string]string{
		"limit of 16 MiB":    strings.Repeat(" ", 16<<20),
		"more values than":   "more: [" + strings.Repeat("a,", 1_000_000) + "]",
		"excessive aliasing": aliases,
	} {
		_, err := verify.Run(t.Context(), pair.ConfigFile(more), verify.Options{})
		if !errors.Is(err, verify.ErrConfig) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestAReplicaThatWasMadeWithMoreMemoryIsNotCalledDamaged(t *testing.T) {
	pair := passtest.New(t)
	table := pair.Table("sales.orders", tabletest.Options{})
	table.Append(1)
	list := strings.TrimPrefix(table.Files().ManifestLists[0], "file://")
	content, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	// The header, which follows the magic, gets one more key, "x", with a value of 16 MiB.
	padding := append(binary.AppendVarint([]byte("\x02\x02x"), 16<<20), make([]byte, 16<<20)...)
	if err := os.WriteFile(list, slices.Insert(content, len("Obj\x01"), padding...), 0o600); err != nil {
		t.Fatal(err)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(2 << 30))
	pair.Sync("sales.orders", replication.Synced)
	for memory, want := range map[int64]verify.Verdict{1 << 30: verify.Error, 2 << 30: verify.Pass} {
		debug.SetMemoryLimit(memory)
		result, err := verify.Run(t.Context(), pair.ConfigFile(""), verify.Options{})
		if err != nil || result.Verdict != want || want == verify.Error && !strings.Contains(result.Tables[0].Error, "GOMEMLIMIT=2GiB") {
			t.Errorf("with %d GiB: %+v, %v", memory>>30, result, err)
		}
	}
}
