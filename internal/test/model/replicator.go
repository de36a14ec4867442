package model

import (
	"encoding/json"
	"strings"
	"time"
)

// shift is how long `run` works at a stretch. In that time it retries what has failed, finds new tables and prunes.
const shift = 4 * time.Minute

// replicate starts `run`. Between its shifts it stands still while other steps go on, so what it remembers grows old.
func replicate(w *world, c *config) {
	p := w.newProcess(c, "run")
	if len(w.waiting) < maxWaiting {
		p.rests = w.random.IntN(3)
		if w.chance(3) {
			p.fault = w.randomFault(pauses, diesBefore, diesAfter, failsAt, isDenied, losesReply)
		}
	}
	p.due = 1 + w.random.IntN(4)
	w.launch(p)
}

// workShifts returns when it is time to stop the process.
func (p *process) workShifts() {
	time.Sleep(shift)
	for range p.rests {
		p.rest()
		time.Sleep(time.Until(p.world.now()) + shift)
	}
}

func (p *process) rest() {
	p.gate.Lock()
	defer p.gate.Unlock()
	if p.dead {
		return
	}
	p.world.reach(time.Now())
	p.world.detail("`%s` rests", p)
	p.confirmPoints()
	p.published = nil
	p.wait()
	p.started = p.world.now()
}

// checkCaughtUp wants a replicator to have left nothing for a sync to do, though it looks only at what seems to have changed.
func (p *process) checkCaughtUp() {
	w := p.world
	if !p.ended || p.stopped || len(w.waiting) > 0 {
		return
	}
	if p.code != 0 {
		w.violate("`run` gave up", "it exited with %d", p.code)
	}
	for _, r := range w.run(p.config, "sync").output().Tables {
		if r.Status == "synced" {
			w.violate("`run` left a table behind", "a sync has work for %s", r.Table)
		}
	}
}

// changes returns the lines that `run` has printed.
func (p *process) changes() (results []result) {
	for line := range strings.Lines(p.stdout.String()) {
		var r result
		p.world.must(json.Unmarshal([]byte(line), &r))
		results = append(results, r)
	}
	return results
}
