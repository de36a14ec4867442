// Package model runs random histories of the whole product, and holds each step to its promises:
// no command makes a committed row unreadable, exit code 0 is a claim, and there is always a way on.
//
// It knows the product only by command lines, their output, and the calls that they make to stores
// and catalogs. What the rows should be comes from the record of its own writers.
//
// To add a command, give it a line in steps, and one in kinds for what its output claims.
package model

import (
	"context"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/store"
)

// Product runs a command line in this process, and returns its exit code.
type Product func(context.Context, Invocation) int

// Invocation is a command line and its surroundings.
type Invocation struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Store and Catalog must wrap each one that the command opens. Side is "source" or "destination".
	Store   func(side string, s store.Store) store.Store
	Catalog func(side string, c catalog.Catalog) catalog.Catalog
}

// Options say which histories to run.
type Options struct {
	// Seed is that of the first history. The others count up from it.
	Seed      uint64
	Histories int
	// KeepGoing runs them all even after a failure.
	KeepGoing bool
}

// Run runs histories in parallel, and fails the test if one breaks a promise.
func Run(t *testing.T, product Product, options Options) {
	t.Helper()
	b := &batch{Options: options, tally: map[string]int{}}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for index, more := b.next(); more; index, more = b.next() {
				b.add(t, index, history(t, product, options.Seed+uint64(index)))
			}
		})
	}
	workers.Wait()
	b.report(t)
}

// batch is the histories of one run.
type batch struct {
	Options
	mu      sync.Mutex
	started int
	failed  int
	tally   map[string]int
}

func (b *batch) next() (index int, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.started == b.Histories || b.failed > 0 && !b.KeepGoing {
		return 0, false
	}
	b.started++
	return b.started - 1, true
}

// add shows a failure at once, since a long run may be cut short.
func (b *batch) add(t *testing.T, index int, w *world) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	for what, count := range w.tally {
		b.tally[what] += count
	}
	if w.broken != "" {
		b.failed++
		t.Errorf("after %d histories: %s\n%s\nTo see it again: go test ./cmd/icemirror -run TestModel -histories 1 -seed %d",
			index+1, w.broken, w.story(), b.Seed+uint64(index))
	}
}

func (b *batch) report(t *testing.T) {
	t.Helper()
	for _, what := range slices.Sorted(maps.Keys(b.tally)) {
		t.Logf("%7d %s", b.tally[what], what)
	}
	t.Logf("from seed %d, %d histories, of which %d failed", b.Seed, b.started, b.failed)
}
