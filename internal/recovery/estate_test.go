package recovery_test

import (
	"fmt"
	"testing"

	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
)

func TestATablesRestoreCostsTheSameInAnyEstate(t *testing.T) {
	s := newSite(t)
	restorer := recovery.Restorer{Site: process{engine: s.Engine}.recoverySite()}
	allocationsPerTable := func(tables int) float64 {
		var selected replica.Selection
		for i := range tables {
			// These have no recovery point, so that the search for one is all the work.
			name := s.Name(fmt.Sprint("s.t", i))
			selected.Tables = append(selected.Tables, &replica.Replica{
				Ledger: s.Engine.Destination.Ledger(""), Source: name, Name: name, State: replica.Seeding,
			})
		}
		return testing.AllocsPerRun(1, func() {
			if results, err := restorer.Restore(t.Context(), selected, true); err != nil || len(results) != tables {
				t.Error(len(results), err)
			}
		}) / float64(tables)
	}
	if few, many := allocationsPerTable(20), allocationsPerTable(200); many > 2*few {
		t.Errorf("%.0f allocations for each of 20 tables, and %.0f for each of 200", few, many)
	}
}
