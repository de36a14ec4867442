package follow

import (
	"context"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
)

const (
	// reportsEvery is how soon another process's verification, drill or change of role is noticed.
	reportsEvery  = 3 * time.Second
	reportsUnread = "the reports have not been read yet"
)

// followReports keeps up with the warehouse's reports.
func (l *Loop) followReports(ctx context.Context, g *generation) {
	destination := g.Engine.Destination
	follower := report.Follower{Chain: report.ChainOf(destination)}
	for failures := 0; ctx.Err() == nil; {
		standings, err := follower.Update(ctx)
		l.takeStandings(ctx, g, standings, follower.Head(), err)
		if err == nil {
			failures = 0
			sleep(ctx, roundLength(g), nil)
		} else {
			failures++
			sleep(ctx, backoff(g.Config.Settings, failures), nil)
		}
	}
}

func (l *Loop) takeStandings(ctx context.Context, g *generation, standings report.Standings, head int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		l.reportsError = g.redactor.Redact("the reports cannot be read: " + err.Error())
		return
	}
	l.reportsError = ""
	if standings == nil {
		return
	}
	earlier := l.standings
	l.standings, l.reportsRead = standings, head
	if earlier == nil {
		return
	}
	for _, t := range l.tables {
		row := t.status()
		now, before := row.Standing(standings), row.Standing(earlier)
		if change := lastOf(now, report.Kind.HasOperator); change != lastOf(before, report.Kind.HasOperator) {
			t.edit(func() { t.reported, t.changedBy = true, change })
			l.pollAtOnce(t.polledBy)
		} else if lastOf(now, isDrill) != lastOf(before, isDrill) {
			// It may have left a pin.
			t.edit(func() { t.reported = true })
			l.pollNow(t.polledBy, false)
		}
		if verified := string(report.Verify); now.Last[verified].Number != before.Last[verified].Number {
			// A repair renews locks.
			t.edit(func() { t.locks.read = time.Time{} })
		}
	}
}

func isDrill(kind report.Kind) bool { return kind == report.Drill }

// lastOf is the number of the last report of some kinds.
func lastOf(standing report.Standing, wanted func(report.Kind) bool) (number int64) {
	for _, last := range standing.Last {
		if wanted(last.Kind) {
			number = max(number, last.Number)
		}
	}
	return number
}
