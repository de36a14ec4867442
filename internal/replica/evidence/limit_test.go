package evidence

import (
	"errors"
	"testing"

	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/test/oversized"
	"github.com/icemirror/icemirror/state"
)

func TestAnArchivePastTheLimitIsRefused(t *testing.T) {
	if _, _, err := decode(oversized.Gzip(3000), span{}); !errors.Is(err, limit.ErrExceeded) || errors.Is(err, state.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
