package glue

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
)

func TestAReplyPastTheLimitIsRefusedAndNotAskedForAgain(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		stated bool
	}{
		"stated length": {http.StatusOK, true},
		"endless":       {http.StatusOK, false},
		"an error":      {http.StatusBadRequest, true},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				if c.stated {
					w.Header().Set("Content-Length", strconv.Itoa(3<<30))
				}
				w.WriteHeader(c.status)
				spaces := bytes.Repeat([]byte(" "), 1<<20)
				for err := error(nil); err == nil; {
					_, err = w.Write(spaces)
				}
			}))
			defer server.Close()
			_, err := opener.Open(t, map[string]string{
				"glue.endpoint": server.URL, "glue.region": "eu-west-1", "glue.access-key-id": "key", "glue.secret-access-key": "secret",
			}).Load(t.Context(), orders)
			catalogtest.WantCause(t, err, limit.ErrExceeded)
			catalogtest.WantMessage(t, err, "128 MiB")
			if made := calls.Load(); made != 1 {
				t.Errorf("%d calls were made", made)
			}
		})
	}
}
