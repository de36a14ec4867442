//go:build interop

// Package browser drives headless Chromium, for tests of pages.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/icemirror/icemirror/internal/test/testbed"
)

// Browser is one tab. Whatever goes wrong in it fails the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start launches Chromium until the test ends. It can resolve no host but 127.0.0.1.
func Start(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.Chromium(t)), chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return &Browser{t, ctx}
}

// Run performs an action and returns its result.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return Run(b, chromedp.Evaluate[T](expression))
}

// Open loads a page in a window of the given size.
func (b *Browser) Open(url string, width, height int64) {
	b.t.Helper()
	Run(b, chromedp.EmulateViewport(width, height))
	Run(b, chromedp.Navigate(url))
}

// Type presses keys, of which \t is Tab and \r is Enter.
func (b *Browser) Type(keys string) {
	b.t.Helper()
	Run(b, chromedp.KeyEvent(keys))
}

// Follow presses keys that lead to another page, and waits for it.
func (b *Browser) Follow(keys string) {
	b.t.Helper()
	Eval[bool](b, "window.left = true")
	b.Type(keys)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		// Between two pages there is nothing to ask.
		there, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.left && document.readyState == "complete"`))
		if err == nil && there {
			return
		}
	}
	b.t.Fatalf("the keys %q led to no other page", keys)
}

// Keep saves a screenshot or a PDF for a person to look at, in the folder that
// ICEMIRROR_PAGES names. Without that, it lasts only as long as the test.
func (b *Browser) Keep(name string, data []byte) (path string) {
	b.t.Helper()
	folder := os.Getenv("ICEMIRROR_PAGES")
	if folder == "" {
		folder = b.t.TempDir()
	}
	path = filepath.Join(folder, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		b.t.Fatal(err)
	}
	return path
}
