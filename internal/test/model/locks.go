package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// checkLocks is for a sync of all tables that went well. Each recovery point is then safe for the period.
func checkLocks(p *process) {
	w, c := p.world, p.config
	if w.lockPeriod == 0 || len(p.args) > 1 || len(w.waiting) > 0 || len(p.output().Tables) == 0 {
		return
	}
	c.safeUntil = p.started.Add(w.lockPeriod)
	for _, path := range w.filesOfPoints(c) {
		if until := w.lockedUntil(path); until.Before(c.safeUntil) {
			w.violate("a recovery point is not locked for the period", "%s is locked until %s", path, until.Format(time.Stamp))
		}
	}
}

// lockedUntil is how long the store will have a file's present bytes, in whichever version.
func (w *world) lockedUntil(path string) (until time.Time) {
	ctx := context.Background()
	present, err := store.ReadAll(ctx, w.disk, path)
	w.must(err)
	history, err := w.disk.VersionsOf(ctx, path)
	w.must(err)
	for _, version := range history.Versions {
		if !version.Readable() || !bytes.Equal(w.contentOf(path, version), present) {
			continue
		}
		lock, err := w.disk.LockOf(ctx, path, version.ID)
		w.must(err)
		if lock.Until.After(until) {
			until = lock.Until
		}
	}
	return until
}

func (w *world) contentOf(path string, version store.Version) []byte {
	body, _, err := w.disk.OpenVersion(context.Background(), path, version.ID, 0, store.ToEnd)
	if err != nil {
		w.must(err)
		return nil
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	w.must(err)
	return content
}

// noteMissingLocks believes a command that warns of them.
func (p *process) noteMissingLocks() {
	if strings.Contains(p.stdout.String(), "may have no locks") || strings.Contains(p.stderr.String(), "the store refused a lock") {
		p.config.safeUntil = time.Time{}
	}
}

// filesOfPoints returns what the whole recovery points need, sorted.
func (w *world) filesOfPoints(c *config) (paths []string) {
	for _, location := range c.published {
		if v := w.read(location); c.isPoint(location) && v.whole() {
			paths = append(paths, v.files()...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ransom attacks a destination with icemirror's own credentials while its source is down, and has the operator go back in time.
// Nothing is forgiven: afterwards every table and every recovery point is owed as before.
func ransom(w *world, c *config) {
	s := c.destination
	victims := slices.DeleteFunc(slices.Clone(w.configs), func(other *config) bool { return other.destination != s })
	unsafe := func(victim *config) bool { return victim.safeUntil.Before(w.now().Add(clockMargin)) }
	if len(w.waiting) > 0 || slices.ContainsFunc(victims, unsafe) {
		return
	}
	lost := view{}
	for _, victim := range victims {
		if w.chance(2) {
			maps.Copy(lost, w.soundReplicas(victim))
		}
	}
	points := map[*config][]listedPoint{}
	for _, victim := range victims {
		points[victim] = w.wholePoints(victim)
	}
	w.pass(time.Second)
	before := w.now().Format(time.RFC3339Nano)
	w.pass(time.Second)
	w.attack(s, victims, lost)

	w.attacked = true
	for _, victim := range victims {
		w.goBack(victim, before)
	}
	w.attacked = false
	for at, was := range lost {
		now := w.at(at)
		if now == nil {
			// A sync may have renamed it, and not lived to record that.
			now = w.look().find(func(other place, v *version) bool { return other.site == s && v.isReplica() && v.Folder == was.Folder })
		}
		if !sameSnapshots(was, now) || !now.whole() {
			w.violate("a table did not survive an attack", "%s was %s, and is %s", at, w.describe(was), w.describe(now))
		}
	}
	for _, victim := range victims {
		w.checkPointsAreBack(victim, points[victim])
	}
	w.afterCommand()
}

// wholePoints returns the listed recovery points that can be read.
func (w *world) wholePoints(c *config) []listedPoint {
	return slices.DeleteFunc(w.listPoints(c), func(point listedPoint) bool { return !w.read(point.Metadata).whole() })
}

// checkPointsAreBack wants each of some points under its old id, and with its pins.
func (w *world) checkPointsAreBack(c *config, before []listedPoint) {
	after := w.wholePoints(c)
	for _, was := range before {
		w.tally["points that were looked for after an attack"]++
		i := slices.IndexFunc(after, func(point listedPoint) bool { return point.ID == was.ID })
		if i < 0 {
			w.violate("a recovery point did not survive an attack", "%s is %s", was.Metadata, w.describe(w.read(was.Metadata)))
		} else if !slices.Equal(after[i].Pins, was.Pins) {
			w.violate("a pin did not survive an attack", "%s had %v, and has %v", was.Metadata, was.Pins, after[i].Pins)
		}
	}
}

// soundReplicas are those that a repair must be able to give back to the catalog by itself.
func (w *world) soundReplicas(c *config) view {
	sound := view{}
	for _, r := range w.run(c, "status").output().Tables {
		at := c.atDestination(r.Table)
		v := w.at(at)
		if r.Lifecycle != "following" || !v.whole() || v.Folder != r.Folder || !c.isPoint(v.location) || w.unknown[at] == v.location {
			continue
		}
		// If the catalog loses a name that a promoted table has had too, nothing shows which of the two had it last.
		if w.awaitsEndOfPromotion(c, at) {
			continue
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(w.destroyed)), func(path string) bool { return uri.Within(path, v.Folder) }) {
			sound[at] = v
		}
	}
	return sound
}

// attack overwrites or deletes the records and all that the recovery points need, and destroys every version that it can.
// It spares what only engines' own commits need, since no lock is promised for that.
func (w *world) attack(s *site, victims []*config, lost view) {
	ctx := context.Background()
	w.say("%s: ransomware", s.name)
	w.tally["attacks"]++
	var targets []string
	for _, victim := range victims {
		targets = append(targets, w.filesOfPoints(victim)...)
		w.must(os.RemoveAll(victim.file + ".db"))
	}
	for _, object := range w.disk.Below(s.warehouse) {
		if strings.Contains(object.Path, "/_icemirror/") {
			targets = append(targets, object.Path)
		}
	}
	for _, path := range targets {
		object, err := w.disk.Stat(ctx, path)
		if err == nil && w.chance(2) {
			w.must(w.disk.Put(ctx, path, bytes.Repeat([]byte(garbage), int(object.Size)), store.Replace))
		} else {
			w.must(w.disk.Delete(ctx, path))
		}
	}
	for at, v := range lost {
		planted := uri.Join(v.Folder, "_icemirror/receipts/000000000999.jsonl")
		w.must(w.disk.Put(ctx, planted, []byte(garbage), store.Replace))
		w.must(s.catalog.Drop(ctx, w.nameOf(at)))
	}
	w.eachVersion(s.warehouse, func(path string, version store.Version) error {
		if version.Current {
			return nil
		}
		if err := w.disk.DeleteVersion(ctx, path, version.ID); !errors.Is(err, store.ErrLocked) {
			return err
		}
		return nil
	})
}

// goBack may begin with a dry run, or with a run that dies.
func (w *world) goBack(c *config, before string) {
	defer func(outage bool) { c.outage = outage }(c.outage)
	c.outage = true
	args := []string{"verify", "--repair", "--as-of", before}
	switch w.random.IntN(3) {
	case 0:
		w.run(c, append(slices.Clip(args), "--dry-run")...)
	case 1:
		p := w.newProcess(c, args...)
		p.fault = w.randomFault(diesBefore, diesAfter, failsAt, losesReply)
		w.launch(p)
	}
	w.run(c, args...)
}

// eachVersion visits the versions below a folder that have content.
func (w *world) eachVersion(folder string, visit func(path string, version store.Version) error) {
	w.must(w.disk.ListVersions(context.Background(), folder, "", func(history store.History) (err error) {
		for _, version := range history.Versions {
			if version.Readable() {
				err = errors.Join(err, visit(history.Path, version))
			}
		}
		return err
	}))
}
