package period

import (
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/evidence"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/state"
)

// The times in which a table has no lag to measure.
const (
	notBegun  = "not yet replicated"
	noReplica = "no replica"
	seeding   = "first seed"
	promoted  = "promoted"
	replaced  = "replaced"
	retired   = "retired"
)

// sighting is a look at the source that some report recorded.
type sighting struct {
	at time.Time
	// since is the time of the oldest commit that the replica then lacked, or else equal to at.
	since time.Time
	// receipts is the last receipt that the report knew of.
	receipts int64
}

// replay works out a table's lag from its events and sightings, in order of time.
type replay struct {
	*timeline
	sightings []sighting
	absences  []report.Span
	caughtUp  []report.Span
	// phase is empty while the table is a replica with a published version.
	phase string
	// last is the latest publish. It is zero if lost receipts may hide a later one.
	last evidence.Event
	// behind is the time of a commit that the last version is known to lack.
	behind time.Time
	// completeUntil is the latest time up to which the replica is known to have every commit.
	completeUntil time.Time
	// retiredAt is when the replica was last retired. Only a later absence shows that its table is still wanted.
	retiredAt time.Time
	// mayHideBreach says that some gap was long enough to hide a breach.
	mayHideBreach bool
}

func (r *replay) event(e evidence.Event) {
	switch e.Kind {
	case evidence.Lost:
		r.phase = ""
		r.last = evidence.Event{}
		r.behind = time.Time{}
	case state.Start:
		r.enter(seeding, e.Time)
	case state.Promote:
		r.look(e.Time)
		caughtUp := slices.ContainsFunc(r.caughtUp, func(run report.Span) bool { return within(run, e.Time) })
		if r.phase == "" && r.last.Receipt > 0 && caughtUp {
			r.known(e.Time, e.Time)
		}
		r.enter(promoted, e.Time)
	case state.Demote:
		r.enter("", e.Time)
	case state.Publish:
		r.publish(e)
	case state.Hold:
		if retires(e) {
			r.enter(retired, e.Time)
			r.retiredAt = e.Time
		}
	case state.Release:
		if r.phase == retired {
			r.enter(seeding, e.Time)
		}
	}
}

func retires(e evidence.Event) bool {
	return e.Kind == state.Hold && replica.IsRetired(ledger.Summary{Hold: &ledger.Mark{Subject: e.Subject, Reason: e.Reason}})
}

func (r *replay) enter(phase string, at time.Time) {
	r.look(at)
	r.coverUnobserved(at)
	r.phase, r.behind = phase, time.Time{}
}

func (r *replay) publish(e evidence.Event) {
	r.look(e.Time)
	// Without an earlier version to compare with, or a time on the source's own, BehindSince is only when we noticed.
	dated := r.phase == "" && r.last.Receipt > 0 && !e.BehindSince.IsZero() && e.Committed.Unix() > 0
	switch {
	case dated && e.Committed.After(r.last.Committed):
		r.known(e.Time, e.BehindSince)
	case dated && e.Committed.Equal(r.last.Committed):
		// The same version of the source, published again with more of its history.
		r.known(e.Time, e.Time)
	default:
		r.coverUnobserved(e.Time)
	}
	if within(r.Span, e.Time) {
		r.history.Publishes++
	}
	if r.phase != promoted {
		r.phase = ""
	}
	r.last = e
	r.behind = time.Time{}
	r.completeUntil = e.Observed
}

// look applies the sightings before a time. Each shows the lag ever since the
// version that it saw was published, and nothing about any other version.
func (r *replay) look(before time.Time) {
	for ; len(r.sightings) > 0 && r.sightings[0].at.Before(before); r.sightings = r.sightings[1:] {
		s := r.sightings[0]
		if r.phase != "" || r.last.Receipt == 0 || s.receipts < r.last.Receipt {
			continue
		}
		r.known(s.at, s.since)
		r.completeUntil, r.behind = s.since, s.since
		if s.since.Equal(s.at) {
			r.behind = time.Time{}
		}
	}
}

// coverUnobserved covers the time up to end, for which no later publish or sighting shows the lag.
func (r *replay) coverUnobserved(end time.Time) {
	switch {
	case r.phase == notBegun || r.phase == retired:
		for _, absence := range r.absences {
			if absence.From.Before(r.retiredAt) {
				continue
			}
			r.apart(earlier(end, absence.From), r.phase)
			r.apart(earlier(end, absence.To), noReplica)
		}
		r.apart(end, r.phase)
	case r.phase != "":
		r.apart(end, r.phase)
	case !r.behind.IsZero():
		// Nothing was published, so what was missing stayed missing.
		r.known(end, r.behind)
	default:
		if r.gap(end, r.completeUntil) {
			r.mayHideBreach = true
		}
	}
}

// finish covers the rest of the period.
func (r *replay) finish() *report.History {
	if last := len(r.sightings) - 1; last >= 0 {
		r.look(r.sightings[last].at.Add(time.Nanosecond))
	}
	r.coverUnobserved(r.To)
	r.endBreach()
	return &r.history
}
