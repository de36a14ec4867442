package main

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/test/model"
)

var (
	histories = flag.Int("histories", 30, "how many random histories TestModel runs")
	seed      = flag.Uint64("seed", 1, "the seed of the first history; 0 draws one")
	keepGoing = flag.Bool("keep-going", false, "run all histories even after one has failed")
)

func TestModel(t *testing.T) {
	first := *seed
	if first == 0 {
		first = 1 + uint64(rand.Uint32())
	}
	model.Run(t, product(t), model.Options{Seed: first, Histories: *histories, KeepGoing: *keepGoing})
}

// tempInMemory moves temporary files to memory where it can, since the product syncs each that it writes.
func tempInMemory(t *testing.T) {
	if folder, err := os.MkdirTemp("/dev/shm", "icemirror-"); err == nil {
		t.Cleanup(func() { must(t, os.RemoveAll(folder)) })
		t.Setenv("TMPDIR", folder)
	}
}

// product is icemirror as the model runs it.
func product(t *testing.T) model.Product {
	t.Helper()
	tempInMemory(t)
	// The first call starts a goroutine for good, which must not be in a command's synctest bubble.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	signal.Stop(hangUps)
	return func(ctx context.Context, in model.Invocation) int {
		root := newRoot()
		root.SetArgs(in.Args)
		root.SetIn(in.Stdin)
		root.SetOut(in.Stdout)
		root.SetErr(in.Stderr)
		return execute(app.WithWrappers(ctx, app.Wrappers{Store: in.Store, Catalog: in.Catalog}), root)
	}
}
