package retry_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/remote"
	"github.com/icemirror/icemirror/internal/store/retry"
)

// checking serves scripted replies as the clouds' back ends do, which sum a whole file themselves.
type checking struct{ *scripted }

func (c checking) Open(ctx context.Context, path string, offset, length int64) (io.ReadCloser, store.Object, error) {
	return remote.Open(ctx, c, path, offset, length)
}

func (c checking) Get(ctx context.Context, path string, offset, length int64) (remote.Response, error) {
	body, object, err := c.scripted.Open(ctx, path, offset, length)
	return remote.Response{Body: body, Object: object, Start: offset}, err
}

func TestAResumedDownloadGoesOnWithTheBackEndsHash(t *testing.T) {
	for name, c := range map[string]struct {
		replies []reply
		want    error
	}{
		"whole":                    {[]reply{{bytes: file}}, nil},
		"broken twice":             {[]reply{{bytes: "012"}, {bytes: "34"}, {bytes: "56789"}}, nil},
		"broken at once":           {[]reply{{}, {bytes: file}}, nil},
		"damaged in its last byte": {[]reply{{bytes: "012345678x"}, {bytes: "9"}}, nil},
		"damaged":                  {[]reply{{bytes: "0x23456789"}, {bytes: "9"}}, store.ErrTransient},
		"damaged before the break": {[]reply{{bytes: "0x2"}, {bytes: "3456789"}}, store.ErrTransient},
		"damaged after the break":  {[]reply{{bytes: "012"}, {bytes: "34x6789"}}, store.ErrTransient},
	} {
		inner := observe.Wrap(checking{&scripted{replies: c.replies}}, func(observe.Call) {})
		got, err := store.ReadAll(t.Context(), retry.Wrap(inner, retry.Policy{FirstDelay: 1}), "file")
		if !errors.Is(err, c.want) || err == nil && string(got) != file {
			t.Errorf("%s: got %q, %v; want %v", name, got, err, c.want)
		}
	}
}
