package hive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

const (
	// lockWait is as long as Iceberg Java waits.
	lockWait      = 3 * time.Minute
	firstPause    = 20 * time.Millisecond
	longestPause  = 2 * time.Second
	unlockTimeout = 5 * time.Second
)

// lock is a request for the exclusive lock that Iceberg's writers take on a table.
type lock struct {
	key metastore.Key
	// agent finds the lock again if the reply with its id is lost.
	agent string
	id    int64
}

// locked runs a change while it holds the table's lock.
func (c *hiveCatalog) locked(ctx context.Context, key metastore.Key, change func(*connection) error) error {
	return c.servers.write(ctx, func(conn *connection) error {
		if !c.locks {
			return change(conn)
		}
		l := &lock{key: key, agent: "icemirror-" + rand.Text()}
		err := l.acquire(ctx, conn, c.user)
		if err == nil {
			err = change(conn)
		}
		// A lock left behind stops every writer, so it is released even after a cancellation.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unlockTimeout)
		defer cancel()
		release := func(conn *connection) error { return l.release(ctx, conn) }
		if !conn.broken && release(conn) == nil {
			return err
		}
		if failure := c.servers.read(ctx, release); failure != nil {
			return cmp.Or(err, fmt.Errorf("the change is made, but lock %d remains until the metastore times it out: %w", l.id, failure))
		}
		return err
	})
}

func (l *lock) acquire(ctx context.Context, conn *connection, user string) error {
	component := hms.NewLockComponent()
	component.Type, component.Level = hms.LockType_EXCLUSIVE, hms.LockLevel_TABLE
	component.Dbname, component.Tablename = l.key.Database, &l.key.Table
	host, _ := os.Hostname()
	response, err := conn.Lock(ctx, &hms.LockRequest{
		Component: []*hms.LockComponent{component}, User: user, Hostname: cmp.Or(host, "unknown"), AgentInfo: l.agent,
	})
	if says(err, "HIVE_LOCKS", "NEXT_LOCK_ID", "next_lock_id") {
		return errors.New("the metastore's database lacks the tables for locks; " +
			"create them with schematool, or set iceberg.engine.hive.lock-enabled to false")
	}
	if err != nil {
		return err
	}
	l.id = response.Lockid
	giveUp := time.After(lockWait)
	for pause := firstPause; response.State == hms.LockState_WAITING; pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return fmt.Errorf("another writer has held the table's lock for %s; SHOW LOCKS names it", lockWait)
		case <-time.After(pause):
		}
		if response, err = conn.CheckLock(ctx, &hms.CheckLockRequest{Lockid: l.id}); err != nil {
			return err
		}
	}
	if response.State != hms.LockState_ACQUIRED {
		return fmt.Errorf("the metastore did not grant the table's lock: %s", response.State)
	}
	return nil
}

func (l *lock) release(ctx context.Context, conn *connection) error {
	if l.id == 0 {
		held, err := conn.ShowLocks(ctx, &hms.ShowLocksRequest{Dbname: &l.key.Database, Tablename: &l.key.Table})
		if err != nil {
			return err
		}
		for _, other := range held.Locks {
			if other.GetAgentInfo() == l.agent {
				l.id = other.Lockid
			}
		}
		if l.id == 0 {
			return nil
		}
	}
	if err := conn.Unlock(ctx, &hms.UnlockRequest{Lockid: l.id}); !is[*hms.NoSuchLockException](err) {
		return err
	}
	return nil
}
