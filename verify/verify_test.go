package verify_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
	"github.com/icemirror/icemirror/verify"
)

func TestADamagedRegistrationKeepsTheRunFromPassing(t *testing.T) {
	for name, size := range map[string]int64{"cut short": 9, "past the limit": 3 << 30} {
		t.Run(name, func(t *testing.T) { checkResizedRegistration(t, size) })
	}
}

func checkResizedRegistration(t *testing.T, size int64) {
	pair := passtest.New(t)
	for _, name := range []string{"sales.orders", "sales.returns"} {
		pair.Table(name, tabletest.Options{}).Append(1)
		pair.Sync(name, replication.Synced)
	}
	registrations, err := filepath.Glob(strings.TrimPrefix(pair.Destination.Warehouse, "file://") + "/_icemirror/replicas/*/*.json")
	if err := errors.Join(err, os.Truncate(registrations[0], size)); err != nil {
		t.Fatal(err)
	}
	result, err := verify.Run(t.Context(), pair.ConfigFile(""), verify.Options{Offline: true})
	if err != nil || result.Verdict != verify.Error || !strings.Contains(result.Error, registrations[0]) || len(result.Tables) != 1 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestABadOptionIsErrConfigInItsOwnWords(t *testing.T) {
	_, err := verify.Run(t.Context(), passtest.New(t).ConfigFile(""), verify.Options{DryRun: true})
	if !errors.Is(err, verify.ErrConfig) || err.Error() != "cannot verify: only a repair has a dry run" {
		t.Errorf("got %v", err)
	}
}
