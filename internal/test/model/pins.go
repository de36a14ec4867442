package model

import (
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// legal begins the name under which `status` lists a pin that `pin` has set.
const legal = "legal:"

func claimPinned(p *process, r result) {
	if r.Status != "pinned" {
		return
	}
	w, until := p.world, forever
	if length, err := time.ParseDuration(p.valueOf("--until")); err == nil {
		until = w.now().Add(length - clockMargin)
	}
	location, listed := w.pointIDs[p.valueOf("--point")]
	if !listed {
		p.untrue(r, "there is no such point")
		return
	}
	w.promise(p.config, w.read(location), legal+p.valueOf("--name"), until)
}

// releasePin ends a pin that `status` lists.
func releasePin(w *world, c *config) {
	pinned := slices.DeleteFunc(w.run(c, "status").output().Tables, func(r result) bool { return len(r.Pins) == 0 })
	if len(pinned) == 0 || len(w.waiting) > 0 {
		return
	}
	r := oneOf(w, pinned...)
	name, isLegal := strings.CutPrefix(oneOf(w, r.Pins...).Name, legal)
	if isLegal {
		w.runWithMishaps(c, "release", r.Table, "--pin", name)
	} else {
		w.run(c, "release", r.Table, "--pin", name)
	}
}

// noteReleasedPin takes a release to agree that the pin's point may go, and with it the tables that rest on the replica's files.
func (p *process) noteReleasedPin() {
	w, c, name := p.world, p.config, p.valueOf("--pin")
	if name == "" || len(p.writes) == 0 {
		return
	}
	c.kept = slices.DeleteFunc(c.kept, func(k keptPoint) bool { return k.pin == name || k.pin == legal+name })
	if !strings.Contains(name, ":") {
		return
	}
	c.cuts = cuts{}
	for folder := range w.owners {
		if !p.wrote("put " + folder + "/") {
			continue
		}
		for at, v := range w.look() {
			shares := slices.ContainsFunc(v.files(), func(path string) bool { return uri.Within(path, folder) })
			if shares && v.Folder != folder {
				w.unpinned[v.UUID] = true
				w.detail("%s may break now", at)
			}
		}
	}
}

func claimPinReleased(p *process, r result) {
	if r.Status != "released" {
		return
	}
	name := p.valueOf("--pin")
	for _, point := range p.world.listPoints(p.config) {
		stays := slices.Contains(point.Pins, pin{name}) || slices.Contains(point.Pins, pin{legal + name})
		if stays && lastLevel(point.Table) == lastLevel(r.Table) {
			p.untrue(r, "%s still has the pin %s", point.Metadata, name)
		}
	}
}
