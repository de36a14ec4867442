package lifecycletest

import (
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

const (
	stepSync           = "sync"
	stepEvolve         = "evolve"
	stepExpire         = "expire"
	stepVerify         = "verify"
	stepDrill          = "drill"
	stepRestoreBeside  = "restore beside"
	stepRestoreInPlace = "restore in place"
	stepToSource       = "restore to the source"
	stepRecreate       = "re-create"
	stepPromote        = "promote"
	stepFailback       = "failback"
	stepSecondFailover = "second failover"
	stepUndo           = "undo"
	stepStranded       = "stranded commit"
	stepOddName        = "odd name"
	stepView           = "view"
	stepViewFailback   = "failback of a view"
)

// The stranded commit comes last, because a refusal of it leaves the table promoted.
var tableSteps = []step{
	{stepSync, (*run).firstSync},
	{stepEvolve, (*run).evolve},
	{stepExpire, (*run).expire},
	{stepVerify, (*run).verify},
	{stepDrill, (*run).drill},
	{stepRestoreBeside, (*run).restoreBeside},
	{stepRestoreInPlace, (*run).restoreInPlace},
	{stepToSource, (*run).restoreToSource},
	{stepRecreate, (*run).recreate},
	{stepPromote, (*run).promote},
	{stepFailback, (*run).failback},
	{stepSecondFailover, (*run).secondFailover},
	{stepUndo, (*run).undo},
	{stepStranded, (*run).strandedCommit},
}

func (r *run) firstSync() {
	r.createTable()
	if _, ok := r.attempt("sync"); !ok {
		r.ended = true
		return
	}
	r.watch(r.destination)
	r.replicated()
	if r.source.Kind.CurrentOnly && !r.destination.Kind.CurrentOnly {
		same(r.t, "the replica's icemirror.history", "partial", r.destination.properties(r.t, r.name)["icemirror.history"])
	}
}

func (r *run) evolve() {
	r.source.open(r.t, r.name).AddColumn("note")
	r.write(r.source)
	r.sync()
	r.write(r.source)
	if !r.source.Kind.CurrentOnly {
		r.source.open(r.t, r.name).On("audit").Append(1)
		r.source.open(r.t, r.name).Tag("second")
	}
	r.sync()
}

func (r *run) expire() {
	r.maintain(r.source)
	r.sync()
}

func (r *run) verify() {
	r.must("verify", "--level", "rows")
	r.holds(r.destination, r.latest)
}

func (r *run) drill() {
	before := r.destination.client.names(r.t, r.name.Namespace[0])
	r.attempt("drill")
	same(r.t, "the number of names after a drill", len(before), len(r.destination.client.names(r.t, r.name.Namespace[0])))
	r.holds(r.destination, r.latest)
}

// The point that both restores go to is one whose snapshot the source has expired, files and all.
func (r *run) restoreBeside() {
	beside := catalog.Name{Namespace: r.name.Namespace, Table: "before"}
	if _, ok := r.attempt("restore", r.name.String(), "--snapshot", fmt.Sprint(r.earlier.Current), "--as", beside.String()); ok {
		same(r.t, "the restored rows", r.earlier.Rows(), r.destination.scanTwice(r.t, beside).Rows())
	}
	r.holds(r.destination, r.latest)
}

func (r *run) restoreInPlace() {
	if _, ok := r.attempt("restore", r.name.String(), "--snapshot", fmt.Sprint(r.earlier.Current), "--yes"); ok {
		same(r.t, "the restored rows", r.earlier.Rows(), r.destination.scanTwice(r.t, r.name).Rows())
		r.must("release", r.name.String(), "--yes")
	}
	r.sync()
	r.write(r.source)
	r.sync()
}

// restoreToSource takes back a new column and two commits, of which the replica lacks the last.
func (r *run) restoreToSource() {
	good := r.latest
	r.write(r.source)
	r.sync()
	r.source.open(r.t, r.name).AddColumn("mistake")
	r.write(r.source)
	bad := r.source.scan(r.t, r.name)
	if done, ok := r.attempt("restore", r.name.String(), "--snapshot", fmt.Sprint(good.Current), "--to-source", "--yes"); ok {
		r.holds(r.source, good)
		r.holds(r.destination, good)
		r.kept(done, r.source, bad)
		same(r.t, "the source's properties after a restore", r.properties, r.source.properties(r.t, r.name))
		r.latest = good
		r.verify()
	}
	r.write(r.source)
	r.sync()
}

func (r *run) recreate() {
	r.source.client.drop(r.t, r.name)
	r.createTable()
	_, stdout, all := r.invoke([]string{"sync"})
	if r.resultIn(stdout).Status != "held" {
		r.t.Fatalf("want the table held, got %s", all)
	}
	r.holds(r.destination, r.latest)
	r.must("release", r.name.String(), "--yes")
	if _, ok := r.attempt("sync"); !ok {
		r.ended = true
		return
	}
	r.replicated()
}

func (r *run) promote() {
	r.attempt("promote", "--without-source", "--yes")
	r.promoted = true
	r.holds(r.destination, r.latest)
	r.write(r.destination)
}

// failback is done twice before the finish, as when writers go on meanwhile.
func (r *run) failback() {
	r.bringBack()
	r.destination.open(r.t, r.name).AddColumn("region")
	r.write(r.destination)
	r.must("failback", "--yes")
	r.holds(r.source, r.destination.scan(r.t, r.name))
	r.write(r.destination)
	r.finish()
}

func (r *run) secondFailover() {
	r.switchOver()
	r.write(r.destination)
	r.maintain(r.destination)
	r.finish()
}

func (r *run) undo() {
	r.splitWriters()
	abandoned := r.destination.scan(r.t, r.name)
	done, ok := r.attempt("promote", "--undo", "--yes")
	if !ok {
		return
	}
	r.promoted = false
	r.replicated()
	r.kept(done, r.destination, abandoned)
	r.write(r.source)
	r.sync()
}

func (r *run) strandedCommit() {
	if !r.promoted {
		r.splitWriters()
	}
	if !r.bringBack() {
		return
	}
	r.finish()
	r.switchOver()
	r.write(r.destination)
	r.finish()
}

// oddName has each step that makes a name or a folder from the namespace's.
func (r *run) oddName() {
	r.firstSync()
	if r.ended {
		return
	}
	for _, step := range tableSteps {
		if slices.Contains([]string{stepEvolve, stepDrill, stepRestoreBeside}, step.name) {
			r.step = step.name
			step.do(r)
		}
	}
	r.step = stepStranded
	r.splitWriters()
	if r.bringBack() {
		r.finish()
	}
}
