package lock_test

import (
	"errors"
	"testing"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/lock"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/test/passtest"
)

func TestTheLocksOfAReplicaWithNoReceiptsAreUnknown(t *testing.T) {
	d := passtest.New(t).Engine.Destination
	_, err := lock.Keeper{Destination: d}.Safety(t.Context(), d.Ledger(d.Warehouse+"/orders/_icemirror"), store.Lock{})
	if !errors.Is(err, replica.ErrReceiptsGone) {
		t.Errorf("got %v", err)
	}
}
