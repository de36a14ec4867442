package model

import (
	"slices"
)

// cuts is what a group's failover must at least give.
type cuts struct {
	// floor has, by UUID, each member's place in published when the whole group was last said to be protected.
	floor map[string]int
	// plain says that since then there has been nothing but the source's commits and their replication.
	plain bool
}

// noteCuts follows a process that has ended or begun to wait.
func (w *world) noteCuts(p *process) {
	c := p.config
	if !c.grouped || len(p.writes) == 0 {
		return
	}
	sound := p.ended && !p.stopped && p.code == 0
	if sound && p.kind.name == "promote" && !p.has("--split-group") {
		w.checkCut(p)
	}
	switch name := p.kind.name; {
	case sound && len(w.waiting) == 0 && (name == "sync" || name == "failback --finish" && p.finishedAll()):
		c.cuts = cuts{floor: map[string]int{}, plain: name == "sync"}
		for _, r := range p.output().Tables {
			if _, replica := p.pair(r); replica.isReplica() {
				c.floor[replica.UUID] = slices.Index(c.published, replica.location)
			}
		}
		if name == "failback --finish" {
			w.checkNextFailover(p)
		}
	case !p.isOneOf("sync", "run", "prune", "drill", "verify"):
		c.plain = false
	}
}

func (p *process) finishedAll() bool {
	for _, at := range replicaTables(p) {
		if !slices.Contains(p.words(), p.config.atSource(at.name).name+" finished") {
			return false
		}
	}
	return true
}

func (w *world) checkCut(p *process) {
	c, members := p.config, map[string]int64{}
	for _, r := range p.output().Tables {
		promoted := w.at(c.atDestination(r.Table))
		if r.Status != "promoted" || promoted == nil {
			continue
		}
		floor, known := c.floor[promoted.UUID]
		if !known || floor < 0 {
			continue
		}
		members[promoted.UUID] = promoted.Current
		before := p.before[c.atDestination(r.Table)]
		same := func(location string) bool { return w.currentOf[location] == promoted.Current }
		if before != nil && before.Current != promoted.Current && !slices.ContainsFunc(c.published[floor:], same) {
			w.violate("a group went back past its last cut", "%s was %s, and is %s", r.Table, w.describe(before), w.describe(promoted))
		}
	}
	together := func(m moment) bool {
		for uuid, current := range members {
			if m.current[uuid] != current {
				return false
			}
		}
		return true
	}
	if c.plain && !slices.ContainsFunc(c.source.moments, together) {
		w.violate("a group was promoted torn", "the source never had these versions at once")
	}
}

// checkNextFailover asks what a group would get if its source failed again right after a finish.
func (w *world) checkNextFailover(finish *process) {
	c := finish.config
	for _, r := range w.run(c, "promote", "--without-source", "--dry-run").output().Tables {
		replica := w.at(c.atDestination(r.Table))
		finished := slices.Contains(finish.words(), c.atSource(r.Table).name+" finished")
		if !finished || r.Status != "promoted" || r.RecoveryPoint == "" || !replica.isReplica() {
			continue
		}
		if point := w.read(r.RecoveryPoint); point.Current != replica.Current {
			w.violate("a group went back past its last cut", "%s is %s, and would be %s", r.Table, w.describe(replica), w.describe(point))
		}
	}
}
