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
		if lastChange(row.Standing(standings)) != lastChange(row.Standing(earlier)) {
			t.edit(func() { t.reported = true })
			l.pollNow(t.polledBy, false)
		}
		if verified := string(report.Verify); row.Standing(standings).Last[verified].Number != row.Standing(earlier).Last[verified].Number {
			// A repair renews locks.
			t.edit(func() { t.locks.read = time.Time{} })
		}
	}
}

// lastChange is the number of the last report of a command that may change a replica's role or its pins.
func lastChange(standing report.Standing) (number int64) {
	for _, last := range standing.Last {
		if last.Kind == report.Drill || last.Kind.HasOperator() {
			number = max(number, last.Number)
		}
	}
	return number
}
