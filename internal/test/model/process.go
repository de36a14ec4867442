package model

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// patience is real time. No command of the model's needs a hundredth of it.
const patience = 2 * time.Minute

// process is one run of a command line.
//
// Each has a synctest bubble of its own, so that its waits cost nothing. With one bubble
// for all, a process that was paused while it held a mutex would stop the others' clocks.
type process struct {
	world  *world
	config *config
	args   []string
	kind   kind
	fault  fault
	// answer is what it is told if it asks.
	answer string

	// began is the tables when it started, and before those since which it has run undisturbed.
	began, before view
	started       time.Time
	// stopped says that a fault has struck, and prompted that it has waited for an answer.
	stopped, prompted bool
	// due is the number of steps after which a waiting process goes on.
	due int
	// rests is how often `run` waits between two shifts.
	rests int

	// gate lets one call through at a time, and guards what follows.
	gate      sync.Mutex
	writes    []string
	published []string
	stranded  view
	unlisted  []move
	// struck is the call at which the fault came, and misnamed are the tables that it then renamed by mistake.
	struck   call
	misnamed []place
	dead     bool

	// halted gets a value whenever the process has ended or begins to wait.
	halted chan struct{}
	resume chan struct{}
	ended  bool

	code           int
	stdout, stderr bytes.Buffer
}

func (w *world) newProcess(c *config, args ...string) *process {
	return w.newProcessOf(kindOf(args), c, args...)
}

func (w *world) newProcessOf(k kind, c *config, args ...string) *process {
	all := w.look()
	return &process{
		world: w, config: c, args: args, kind: k, began: all, before: all, stranded: view{},
		halted: make(chan struct{}, 1), resume: make(chan struct{}),
	}
}

func (p *process) String() string { return strings.Join(p.args, " ") }

func (p *process) has(flag string) bool { return slices.Contains(p.args, flag) }

func (p *process) isOneOf(kinds ...string) bool { return slices.Contains(kinds, p.kind.name) }

// wrote reports whether one of its writes begins so.
func (p *process) wrote(prefix string) bool {
	return slices.ContainsFunc(p.writes, func(write string) bool { return strings.HasPrefix(write, prefix) })
}

// valueOf is empty for a flag that was not given.
func (p *process) valueOf(flag string) string {
	if !p.has(flag) {
		return ""
	}
	return p.args[slices.Index(p.args, flag)+1]
}

// agreedTo reports whether a yes covers a version. One that came while the question stood was not shown.
func (p *process) agreedTo(at place, v *version) bool {
	return !p.prompted || p.began[at] != nil && p.began[at].UUID == v.UUID && (p.began[at].location == v.location || !v.isReplica())
}

// start returns when the process has ended or waits.
func (p *process) start() {
	go func() {
		defer p.end()
		synctest.Test(p.world.t, func(*testing.T) { p.run() })
	}()
	p.await()
}

func (p *process) run() {
	time.Sleep(time.Until(p.world.now()))
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if p.isOneOf("run") {
		go func() {
			defer cancel()
			p.workShifts()
		}()
	}
	p.code = p.world.product(ctx, Invocation{
		Args:  append([]string{"--config", p.config.file, "--json"}, p.args...),
		Stdin: &terminal{process: p}, Stdout: &p.stdout, Stderr: &lockedWriter{to: &p.stderr},
		Store: p.wrapStore, Catalog: p.wrapCatalog,
	})
	p.world.reach(time.Now())
}

func (p *process) end() {
	// Synctest panics if goroutines wait for each other, or outlive the command.
	if problem := recover(); problem != nil {
		p.world.violate("a command hung", "`%s`: %v", p, problem)
	}
	p.ended = true
	p.halted <- struct{}{}
}

func (p *process) await() {
	select {
	case <-p.halted:
	case <-time.After(patience):
		panic(fmt.Sprintf("`%s` has hung, after:\n%s", p, p.world.story()))
	}
}

// wait is called by the process itself.
func (p *process) wait() {
	p.halted <- struct{}{}
	<-p.resume
}

// proceed lets a waiting process go on, and returns when it has ended or waits again.
func (p *process) proceed() {
	p.resume <- struct{}{}
	p.await()
}

func (p *process) kill() {
	p.dead = true
	for !p.ended {
		p.proceed()
	}
}

// terminal is an operator who takes a while to answer.
type terminal struct {
	*process
	answered bool
}

func (t *terminal) Read(buffer []byte) (int, error) {
	if t.answered || t.answer == "" {
		return 0, io.EOF
	}
	t.answered, t.prompted = true, true
	t.wait()
	time.Sleep(time.Until(t.world.now()))
	return copy(buffer, t.answer+"\n"), nil
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (l *lockedWriter) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.to.Write(data)
}
