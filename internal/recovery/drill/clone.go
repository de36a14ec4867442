package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/retention"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/observe"
)

const (
	// lease is how long a drill's pin outlasts its last sign of life.
	lease    = 10 * time.Minute
	idLength = 10
)

var errOutside = errors.New("a drill may not reach outside the replica and its clone")

// clone is a drill's table.
type clone struct {
	replica.Clone
	destination replica.Destination
	replica     *replica.Replica
	folder      string
	registered  bool
	// at is where it was registered.
	at catalog.Pointer
	// lock is held by a running drill, so that one on the same machine need not wait out the lease of a dead one.
	lock *flock.Flock
}

func newClone(d replica.Destination, r *replica.Replica) *clone {
	c := cloneOf(d, r, replica.NewDrilled(r, strings.ToLower(rand.Text()[:idLength])))
	// Without the lock, the lease still tells.
	_, _ = c.lock.TryLock()
	return c
}

func cloneOf(d replica.Destination, r *replica.Replica, table replica.Clone) *clone {
	lock := flock.New(filepath.Join(os.TempDir(), "icemirror-drill-"+replica.Segment(table.Pin.Label)+".lock"))
	return &clone{Clone: table, destination: d, replica: r, lock: lock}
}

func (c *clone) unlock() {
	_ = os.Remove(c.lock.Path())
	_ = c.lock.Unlock()
}

// hold keeps the recovery point pinned until release is called, which is safe after an error too.
func (c *clone) hold(ctx context.Context) (release func(), err error) {
	pin := func() error {
		leased := c.Pin
		leased.Until = time.Now().Add(lease)
		return leased.Set(ctx, c.replica.Ledger)
	}
	if err := pin(); err != nil {
		return func() {}, err
	}
	var renewer sync.WaitGroup
	done := make(chan struct{})
	renewer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(lease / 4):
				// The next renewal is still in time.
				_ = pin()
			}
		}
	})
	return func() {
		close(done)
		renewer.Wait()
	}, nil
}

func (c *clone) register(ctx context.Context, version replica.Document) (err error) {
	if c.folder, err = c.destination.CloneFolder(ctx, c.Clone); err == nil {
		c.at, err = c.destination.RegisterClone(ctx, c.Clone, uri.Join(c.folder, replica.DrillSubfolder), version)
	}
	c.registered = err == nil
	return err
}

// confined reads the replica and the clone, and writes only to the clone.
func (c *clone) confined() store.Store {
	return observe.Intercept(c.destination.Store, func(call observe.Call, proceed func() error) error {
		within := func(folder string) bool { return replica.Below(call.Path, folder) }
		reading := call.Op == observe.Open || call.Op == observe.Stat
		// A catalog may keep its own copy of the clone's metadata beside the clone's folder.
		ownCopy := within(uri.Dir(c.folder)) && strings.HasSuffix(call.Path, ".metadata.json")
		if within(c.folder) || reading && (within(c.replica.Summary().Origin.Folder) || ownCopy) {
			return proceed()
		}
		return fmt.Errorf("%s %s: %w", call.Op, call.Path, errOutside)
	})
}

// abandoned reports whether the drill that made a clone has died.
func (c *clone) abandoned() bool {
	if _, err := os.Stat(c.lock.Path()); err == nil {
		if free, _ := c.lock.TryLock(); free {
			return c.lock.Unlock() == nil
		}
	}
	return time.Now().After(c.Pin.Until)
}

// sweep removes the clones of dead drills, and with keptToo those that drills have kept.
func (r *rehearsal) sweep(ctx context.Context, keptToo, dryRun bool) (failure error) {
	for _, pin := range replica.Pins(r.replica.Summary(), replica.DrillPin) {
		table, err := r.replica.CloneOf(pin)
		if err != nil {
			continue
		}
		c := cloneOf(r.Destination, r.replica, table)
		if kept := pin.Until.IsZero(); kept && keptToo || !kept && c.abandoned() {
			failure = errors.Join(failure, r.remove(ctx, c, dryRun))
		}
	}
	return failure
}

// remove leaves a clone that someone has renamed, and so made their own.
func (r *rehearsal) remove(ctx context.Context, c *clone, dryRun bool) error {
	found, err := r.Destination.Locate(ctx, r.replica, c.Clone)
	if kept := c.Pin.Until.IsZero(); !kept {
		// Nobody was told that a dead drill's clone would stay.
		err = replica.UnlessDenied(err)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the clone %s stays, because it may still exist under another name: %w", c.Name, err)
	case found != nil && found.Name.String() != c.Name.String():
		r.note(report.Notice, "renamed-clone", fmt.Sprintf("the clone %s is %s now, and stays until that is dropped", c.Name, found.Name))
		return r.keep(ctx, c, dryRun)
	case !dryRun:
		if err := retention.RemoveClone(ctx, r.Destination, r.replica, c.Clone); err != nil {
			return err
		}
		c.unlock()
	}
	r.Changes = true
	r.Removed = append(r.Removed, c.Name.String())
	return nil
}

func (r *rehearsal) keep(ctx context.Context, c *clone, dryRun bool) error {
	if dryRun || c.Pin.Until.IsZero() {
		return nil
	}
	c.Pin.Until = time.Time{}
	return c.Pin.Set(ctx, r.replica.Ledger)
}
