package model

import (
	"slices"
	"strings"
	"time"
)

// maxWaiting is how many processes may stand still at once.
const maxWaiting = 2

// run runs a command line to its end, with nothing in its way.
func (w *world) run(c *config, args ...string) *process {
	return w.launch(w.newProcess(c, withYes(args)...))
}

func withYes(args []string) []string {
	if !kindOf(args).asks || slices.Contains(args, "--yes") || slices.Contains(args, "--dry-run") {
		return args
	}
	return append(slices.Clip(args), "--yes")
}

// runWithMishaps runs a command line plainly, or with a dry run, a prompt or a fault.
func (w *world) runWithMishaps(c *config, args ...string) {
	kind, p := kindOf(args), w.newProcess(c, withYes(args)...)
	mayWait := len(w.waiting) < maxWaiting
	switch n := w.random.IntN(20); {
	case kind.readsOnly:
	case n < 3 && kind.dryRun:
		w.rehearse(c, args)
		return
	case n >= 3 && n < 5 && kind.asks && mayWait:
		p = w.newProcess(c, args...)
		p.answer = oneOf(w, "y", "y", "y", "y", "y", "n")
	case n >= 5 && n < 8 && mayWait:
		p.fault = w.randomFault(pauses)
	case n >= 8 && n < 11:
		p.fault = w.randomFault(diesBefore, diesAfter, diesAfter, failsAt, isDenied, losesReply)
	}
	p.due = 1 + w.random.IntN(4)
	w.launch(p)
}

// rehearse holds a dry run to the real run that follows it.
func (w *world) rehearse(c *config, args []string) {
	// An age would mean two moments.
	if i := slices.Index(args, "--at") + 1; i > 0 {
		if age, err := time.ParseDuration(args[i]); err == nil && age > 0 {
			args[i] = w.now().Add(-age).Format(time.RFC3339Nano)
		}
	}
	dry := w.run(c, append(slices.Clip(args), "--dry-run")...)
	wet := w.run(c, args...)
	// A repair's dry run reports the damage that the real one mends. A plan need not open every file, nor know what a sync would mend.
	if dry.kind.name == "verify --repair" || w.blamesOurDoing(dry.stdout.String()+wet.stdout.String()) {
		return
	}
	// Nor need it know which files a prune that broke off has claimed for the next few minutes.
	if strings.Contains(wet.stdout.String(), "while a prune is deleting it") {
		return
	}
	if dry.kind.name == "prune" && dry.differsOnlyInCredit(wet) {
		return
	}
	if !slices.Equal(dry.words(), wet.words()) {
		w.violate("a dry run differs from the real run", "`%s`: %q, and then %q", dry, dry.words(), wet.words())
		return
	}
	for i, r := range dry.output().Tables {
		if done := wet.output().Tables[i]; lossless(r) && done.Status == "promoted" && !lossless(done) {
			w.violate("a dry run differs from the real run", "`%s` said that nothing is lost, and then: %s", dry, done.Loss.Statement)
		}
	}
}

// differsOnlyInCredit is for two prunes. The older versions of the records that all replicas share
// count for whichever reaches them first.
func (p *process) differsOnlyInCredit(other *process) bool {
	summary := func(of *process) (words []string, versions int) {
		for _, r := range of.output().Tables {
			if r.Status == "pruned" && r.Files == 0 {
				r.Status = "unchanged"
			}
			words = append(words, r.Table+" "+r.Status)
			versions += r.Versions + r.Markers
		}
		slices.Sort(words)
		return words, versions
	}
	words, versions := summary(p)
	otherWords, otherVersions := summary(other)
	return versions > 0 && versions == otherVersions && slices.Equal(words, otherWords)
}

func (w *world) blamesOurDoing(text string) bool {
	for path := range w.destroyed {
		if strings.Contains(text, path[strings.LastIndexByte(path, '/'):]) {
			return true
		}
	}
	return false
}

func (w *world) launch(p *process) *process {
	w.pass(time.Second)
	w.say("%s$ icemirror %s", p.config.name, p)
	p.started = w.now()
	p.noteNamed()
	p.start()
	w.settle(p)
	return p
}

// wake lets a waiting process go on.
func (w *world) wake(p *process) {
	w.waiting = slices.DeleteFunc(w.waiting, func(other *process) bool { return other == p })
	w.pass(time.Second)
	w.say("%s$ icemirror %s: goes on %s", p.config.name, p, p.answer)
	p.before = w.look()
	p.proceed()
	w.settle(p)
}

// settle checks the world when a process has ended or begun to wait.
func (w *world) settle(p *process) {
	if p.ended {
		p.logOutcome()
		p.confirmPoints()
	} else {
		w.waiting = append(w.waiting, p)
		w.tally["waits of a process"]++
	}
	if p.prompted && !p.ended {
		w.detail("waits for an answer")
	}
	declined := p.prompted && (!p.ended || p.answer != "y")
	if declined || p.kind.readsOnly || p.has("--dry-run") {
		p.checkOnlyLooked()
	}
	if p.ended && !p.stopped && !p.has("--dry-run") {
		p.checkClaims()
	}
	if w.attacked {
		return
	}
	p.noteMissingLocks()
	p.noteReleasedPin()
	p.noteEndOfPauses()
	if p.kind.retires && len(p.writes) > 0 && !w.unregistered {
		w.listPoints(p.config)
	}
	w.noteCuts(p)
	w.noteOutage(p)
	p.noteEndOfPromotions()
	w.afterCommand()
	if p.isOneOf("run") {
		p.checkCaughtUp()
	}
}

func (p *process) checkOnlyLooked() {
	for _, write := range p.writes {
		// A verification is on record even if its repair is a dry run.
		if p.args[0] != "verify" || !strings.Contains(write, "/_icemirror/reports/") {
			p.world.violate("a command that should only look has written", "`%s`: %s", p, write)
		}
	}
}

// confirmPoints counts on the versions that a process published, if it lived to record them.
func (p *process) confirmPoints() {
	if p.stopped {
		return
	}
	for _, location := range p.published {
		delete(p.config.unconfirmed, location)
		v := p.world.read(location)
		p.world.owe(p.config, v, p.world.now().Add(p.config.retain-clockMargin))
		if p.args[0] != "restore" {
			p.config.followed[v.Folder] = max(p.config.followed[v.Folder], slices.Index(p.config.published, location))
		}
	}
}
