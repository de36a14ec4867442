package model

import (
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// pause is one that a command has reported, and that none has had the chance to end.
type pause struct {
	since time.Time
	// warned says that a pass which was under way may still publish.
	warned bool
}

func claimPaused(p *process, r result) {
	_, replica := p.pair(r)
	if r.Status != "paused" || !replica.isReplica() || p.world.owners[replica.Folder] != p.config {
		return
	}
	warned := slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, "may publish") })
	p.config.paused[replica.Folder] = pause{since: p.world.now(), warned: warned}
}

func (p *process) noteEndOfPauses() {
	if p.kind.resumes && len(p.writes) > 0 {
		clear(p.config.paused)
	}
}

func (w *world) judgeMoveInPause(m move) {
	for _, v := range []*version{m.from, m.to} {
		if v == nil || !m.by.isOneOf("sync", "run") {
			continue
		}
		if pause, paused := m.by.config.paused[v.Folder]; paused && (!pause.warned || m.by.started.After(pause.since)) {
			w.violate("a paused replica moved", "`%s` moved %s", m.by, m.at)
		}
	}
}

// judgeDeleteInPause lets a prune that was under way finish.
func (w *world) judgeDeleteInPause(p *process, path string) {
	for folder, pause := range p.config.paused {
		if p.isOneOf("prune", "run") && p.started.After(pause.since) && uri.Within(path, folder) && exposed(path, folder) {
			w.violate("a paused replica was pruned", "`%s` deleted %s", p, path)
		}
	}
}
