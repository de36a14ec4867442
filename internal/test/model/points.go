package model

import (
	"slices"
	"time"
)

// clockMargin allows for a paused process, whose clock stands still.
const clockMargin = 10 * time.Minute

// points is what a config's recovery points owe. They may be thinned, so the debt is in rows and not in versions.
type points struct {
	// published are the metadata files that the config's commands have made replicas of, in order.
	published []string
	// unconfirmed were published by a process that was stopped, and so may be on no receipt.
	unconfirmed map[string]bool
	// unlisted were missing when `restore` last listed the points.
	unlisted map[string]bool
	// followed has, by folder, the place in published of the last version that is known to have come from the source.
	followed map[string]int
	// replaced has, by folder, the last version of each replica that gave its name to another.
	replaced map[string]*version
	// successors has, by folder, the UUIDs of the tables that took its name.
	successors map[string][]string
	// owed has the time until which some recovery point must hold each row.
	owed map[row]time.Time
	kept []keptPoint
}

func newPoints() points {
	return points{
		unconfirmed: map[string]bool{},
		unlisted:    map[string]bool{},
		followed:    map[string]int{},
		replaced:    map[string]*version{},
		successors:  map[string][]string{},
		owed:        map[row]time.Time{},
	}
}

// isPoint reports whether a metadata file is known to be a recovery point.
func (p points) isPoint(location string) bool {
	return slices.Contains(p.published, location) && !p.unconfirmed[location] && !p.unlisted[location]
}

// owe extends the debt for a version that is current now.
func (w *world) owe(c *config, v *version, until time.Time) {
	if !v.whole() || !c.isPoint(v.location) {
		return
	}
	for _, scan := range v.Scans {
		for _, r := range w.values(scan) {
			// Rows that are history count from when they first came.
			if known, found := c.owed[r]; !found || scan.SnapshotID == v.Current && until.After(known) {
				c.owed[r] = until
			}
		}
	}
}

// endReplacement is for a replica that has a new version. If it had been replaced, its last one is now owed like any other.
func (w *world) endReplacement(c *config, folder string) {
	last := c.replaced[folder]
	if last == nil {
		return
	}
	delete(c.replaced, folder)
	for _, scan := range last.Scans {
		for _, r := range w.values(scan) {
			if c.owed[r].After(w.now().Add(c.retain)) {
				c.owed[r] = w.now()
			}
		}
	}
}

func (w *world) oweCurrent(all view) {
	for _, c := range w.configs {
		for _, at := range all.in(c.destination, c.namespace) {
			if w.unknown[at] != all[at].location {
				w.owe(c, all[at], w.now().Add(c.retain-clockMargin))
			}
		}
	}
}

// restorable returns the rows of the whole recovery points.
func (w *world) restorable(c *config, unconfirmedToo bool) map[row]bool {
	rows := map[row]bool{}
	for _, location := range c.published {
		if c.unlisted[location] || c.unconfirmed[location] && !unconfirmedToo {
			continue
		}
		if v := w.read(location); v.whole() {
			for _, scan := range v.Scans {
				for _, r := range w.values(scan) {
					rows[r] = true
				}
			}
		}
	}
	return rows
}

// forgive ends the debt for what engines and admins have just broken.
func (w *world) forgive(c *config) {
	w.forgiveKept(c)
	restorable := w.restorable(c, false)
	for r := range c.owed {
		if !restorable[r] {
			c.owed[r] = time.Time{}
		}
	}
	// A point that was to hold a row may be broken while an earlier one, which is due to go, still has it.
	for _, location := range c.published {
		if v := w.read(location); v.err == nil && slices.ContainsFunc(v.faults(), w.brokenByModel) {
			w.forgiveRowsOf(c, v)
		}
	}
}

func (w *world) forgiveRowsOf(c *config, v *version) {
	for _, scan := range v.Scans {
		scan.Rows = w.committed[scan.SnapshotID]
		for _, r := range w.values(scan) {
			c.owed[r] = time.Time{}
		}
	}
}

func (w *world) checkPoints(c *config) {
	w.checkKeptPoints(c)
	restorable := w.restorable(c, true)
	for r, until := range c.owed {
		if until.After(w.now()) && !restorable[r] {
			w.violate("a recovery point went inside retain",
				"no whole point of %s has %v, which is due until %s", c.name, r, until.Format(time.Stamp))
		}
	}
}

// listPoints asks which points the product still offers, since one can be given up before its files are deleted.
func (w *world) listPoints(c *config) []listedPoint {
	p := w.newProcessOf(kind{name: "restore"}, c, "restore")
	p.start()
	if p.code != 0 {
		w.detail("the recovery points cannot be listed: %s", p.stderr.String())
		return nil
	}
	listed := p.output().Points
	for _, point := range listed {
		w.pointIDs[point.ID] = point.Metadata
		// One that never reached the catalog is known only by its file.
		if _, known := w.currentOf[point.Metadata]; !known {
			w.currentOf[point.Metadata] = w.read(point.Metadata).Current
		}
	}
	for _, location := range c.published {
		gone := !slices.ContainsFunc(listed, func(point listedPoint) bool { return point.Metadata == location })
		if gone && !c.unlisted[location] {
			w.detail("no longer a recovery point: %s", w.describe(w.read(location)))
		}
		c.unlisted[location] = gone
	}
	return listed
}
