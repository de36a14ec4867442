package rest_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog/rest"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/test/oversized"
)

func TestAReplyThatInflatesPastTheLimitIsRefused(t *testing.T) {
	c, err := rest.Open(t.Context(), scripted(t, `{}`, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(oversized.Gzip(3000))
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Load(t.Context(), orders); !errors.Is(err, limit.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}
