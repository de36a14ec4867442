package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/limit"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/state"
)

const (
	// SourceTimeout is how long a source gets to answer before it counts as down.
	SourceTimeout = 3 * time.Second
	// listingTimeouts is how many single calls' time a listing gets, which may have many pages.
	listingTimeouts = 5
	// probesAtOnce keeps calls from spending their time in a queue of our own making.
	probesAtOnce = 64
	// slowAttempts is how often a call is made that times out while others are answered.
	slowAttempts = 3
)

// Why a source gives no answer.
var (
	ErrNotAsked = errors.New("it was not asked")
	ErrSilent   = errors.New("no answer")
)

// Probe reads a source that may hang. However many tables it is asked
// about, a silent catalog or a silent store is waited for once.
type Probe struct {
	Source  Source
	Timeout time.Duration
	// Absent, if set, says why the source is not to be asked.
	Absent error

	loading, listing, reading breaker
	// down is the answer, asked for once, to whether a source that lacks a table is there at all.
	checkUp sync.Once
	down    error
	// free holds a token for each call under way.
	makeFree sync.Once
	free     chan struct{}
}

// Sighting is what a look at a source table showed.
type Sighting struct {
	// At is when the catalog was asked, and zero if it did not answer.
	At      time.Time
	Pointer catalog.Pointer
	// Document is the metadata at Pointer, unless Err says why not.
	Document Document
	Err      error

	// digest is Document's, and outlasts it.
	digest string
}

// Forget lets go of the metadata. Has still answers.
func (s *Sighting) Forget() {
	s.Document, s.Pointer.Metadata = Document{}, nil
}

// Has reports whether a recovery point was made from the version that was seen.
func (s Sighting) Has(point state.Point) bool {
	if s.digest != "" {
		return s.digest == point.Source.MetadataSHA256
	}
	return s.Pointer.Location != "" && s.Pointer.Same(SourcePointer(point))
}

// HasAllOf reports whether the replica's last version is the one seen, with all its history, so that a pass has nothing to bring.
// It is false wherever a pass may have other work: a view to map, keys to wrap anew, a rename to finish or a registration to put back.
func (r *Replica) HasAllOf(seen Sighting) bool {
	if r.State != Following || seen.Document.Table == nil || !seen.Has(*r.Point) || !seen.Pointer.Same(SourcePointer(*r.Point)) {
		return false
	}
	last := r.Summary().Published
	whole := last != nil && last.Metadata == r.Point.Metadata && last.History.Omitted == 0 && !last.History.Filling
	return whole && !last.View && seen.Document.Properties[metadata.KeyID] == "" && len(r.registrations) == 1 && len(r.rivals) == 0
}

// Look reads a source table's pointer and metadata.
func (p *Probe) Look(ctx context.Context, name catalog.Name) Sighting {
	return p.LookAgain(ctx, name, Sighting{})
}

// LookAtPointer is Look without the metadata.
func (p *Probe) LookAtPointer(ctx context.Context, name catalog.Name) Sighting {
	if p.Absent != nil {
		return Sighting{Err: p.Absent}
	}
	asked := time.Now().UTC()
	pointer, err := p.Load(ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		p.checkUp.Do(func() { p.down = CheckSourceUp(ctx, p) })
		if p.down != nil {
			return Sighting{Err: fmt.Errorf("%w%.0w", p.down, err)}
		}
		return Sighting{Err: fmt.Errorf("the source catalog has no such table%.0w", err)}
	} else if err != nil {
		return Sighting{Err: fmt.Errorf("source catalog: %w", err)}
	}
	return Sighting{At: asked, Pointer: pointer}
}

// LookAgain is Look, and reads no metadata that an earlier sighting still holds.
func (p *Probe) LookAgain(ctx context.Context, name catalog.Name, earlier Sighting) Sighting {
	seen := p.LookAtPointer(ctx, name)
	if seen.Err != nil {
		return seen
	}
	if earlier.Document.Table != nil && seen.Pointer.Location != "" && seen.Pointer.Same(earlier.Pointer) {
		earlier.At = seen.At
		return earlier
	}
	switch document, err := p.Read(ctx, name, seen.Pointer); {
	case err == nil:
		seen.Document, seen.digest = document, document.SHA256()
	case errors.Is(err, limit.ErrExceeded):
		seen.Err = err
	default:
		seen.Err = fmt.Errorf("the source's catalog answers, but its storage does not: %w", err)
	}
	return seen
}

// Load implements catalog.Reader.
func (p *Probe) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	return within(ctx, p, &p.loading, p.Timeout, func(ctx context.Context) (catalog.Pointer, error) {
		return p.Source.Catalog.Load(ctx, name)
	})
}

// List implements catalog.Reader.
func (p *Probe) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	return within(ctx, p, &p.listing, listingTimeouts*p.Timeout, func(ctx context.Context) ([]catalog.Entry, error) {
		return p.Source.Catalog.List(ctx, namespace)
	})
}

// Namespaces implements catalog.Reader.
func (p *Probe) Namespaces(ctx context.Context) ([][]string, error) {
	return within(ctx, p, &p.listing, listingTimeouts*p.Timeout, func(ctx context.Context) ([][]string, error) {
		return p.Source.Catalog.Namespaces(ctx)
	})
}

// Read reads the metadata that one of the source's pointers stands for.
func (p *Probe) Read(ctx context.Context, name catalog.Name, pointer catalog.Pointer) (Document, error) {
	return within(ctx, p, &p.reading, p.Timeout, func(ctx context.Context) (Document, error) {
		return p.Source.Read(ctx, name, pointer)
	})
}

// breaker trips when a call times out and no other was answered meanwhile.
type breaker struct {
	mu       sync.Mutex
	answered time.Time
	tripped  bool
}

// within tries again while the source answers others: it is busy then, and to take it for down would leave commits behind.
func within[T any](ctx context.Context, p *Probe, b *breaker, timeout time.Duration, call func(context.Context) (T, error)) (value T, err error) {
	if p.Absent != nil {
		return value, p.Absent
	}
	p.makeFree.Do(func() { p.free = make(chan struct{}, probesAtOnce) })
	p.free <- struct{}{}
	defer func() { <-p.free }()
	for range slowAttempts {
		if value, err = attempt(ctx, b, timeout, call); !errors.Is(err, ErrSilent) {
			break
		}
	}
	return value, err
}

// attempt returns on time even if the call ignores its context.
func attempt[T any](ctx context.Context, b *breaker, timeout time.Duration, call func(context.Context) (T, error)) (none T, _ error) {
	silence := fmt.Errorf("%w within %s", ErrSilent, timeout)
	b.mu.Lock()
	began, tripped := time.Now(), b.tripped
	b.mu.Unlock()
	if tripped {
		return none, silence
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, silence)
	defer cancel()
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.answered = time.Now()
			return value, err
		}
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tripped = errors.Is(context.Cause(ctx), ErrSilent) && !b.answered.After(began)
	return none, context.Cause(ctx)
}

// ErrSourceDown is a source whose catalog does not answer, or has lost everything.
var ErrSourceDown = errors.New("the source is down")

// CheckSourceUp tells a catalog that lacks a table from one that is itself gone, which may answer in the same words.
func CheckSourceUp(ctx context.Context, source catalog.Reader) error {
	switch namespaces, err := source.Namespaces(ctx); {
	case errors.Is(err, catalog.ErrDenied):
		// The right to list is not needed to replicate tables that are named outright.
		return nil
	case err != nil:
		return fmt.Errorf("%w: %w", ErrSourceDown, err)
	case len(namespaces) == 0:
		return fmt.Errorf("%w: its catalog answers, but is empty", ErrSourceDown)
	}
	return nil
}

// Identify gives the names of some tables, by each identity that a replica may know them by. It leaves out those that cannot be read.
func (p *Probe) Identify(ctx context.Context, names []catalog.Name) map[string]catalog.Name {
	identities := Map(names, func(name catalog.Name) []string {
		if seen := p.Look(ctx, name); seen.Err == nil {
			return seen.Document.Identities()
		}
		return nil
	})
	found := map[string]catalog.Name{}
	for i, name := range names {
		for _, identity := range identities[i] {
			found[identity] = name
		}
	}
	return found
}
