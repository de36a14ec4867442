package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replica"
)

// dropDelay lets a rename, or a drop and create, show itself for what it is.
const dropDelay = time.Minute

// warnings are the problems that raise an alert though they are not critical. The others do if they last, as a breach.
var warnings = []status.Kind{status.IsPaused, status.IsDropped, status.Guard, status.DrillOverdue, status.LockOverdue}

// event is an alert that has begun or ended.
type event struct {
	Alert  status.Kind `json:"alert"`
	Firing bool        `json:"firing"`
	// Critical is as the table's problem is.
	Critical bool      `json:"critical"`
	Table    string    `json:"table"`
	Time     time.Time `json:"time"`
	Detail   string    `json:"detail"`
	Next     string    `json:"next,omitempty"`
	// Tables are those of a possible attack or a Move. For several, Table is everyTable.
	Tables []string `json:"tables,omitempty"`
}

const everyTable = "*"

// cause identifies an alert. A table has one of each kind, and one for each guard pin.
type cause struct {
	table string
	kind  status.Kind
	pin   string
}

// alerts hold each cause that stands.
type alerts map[cause]*standing

type standing struct {
	since, seen     time.Time
	fired, critical bool
}

// tables returns the names of those for which an alert stands.
func (a alerts) tables() map[string]bool {
	names := map[string]bool{}
	for c := range a {
		names[c.table] = true
	}
	return names
}

// update returns the transitions since the last report.
func (a alerts) update(now status.Report) (events []event) {
	for i := range now.Tables {
		for c, problem := range a.causes(&now.Tables[i]) {
			if a[c] == nil {
				a[c] = &standing{since: now.Time, critical: problem.Critical}
			}
			s := a[c]
			s.seen = now.Time
			if !s.fired && (c.kind != status.IsDropped || now.Time.Sub(s.since) >= dropDelay) {
				s.fired = true
				events = append(events, event{
					Alert: c.kind, Firing: true, Critical: s.critical, Table: c.table, Time: now.Time, Detail: problem.Text, Next: problem.Next,
				})
			}
		}
	}
	events = append(events, a.attack(now)...)
	for c, s := range a {
		if s.seen.Equal(now.Time) {
			continue
		}
		delete(a, c)
		if s.fired {
			events = append(events, event{Alert: c.kind, Critical: s.critical, Table: c.table, Time: now.Time, Detail: ending(c, now)})
		}
	}
	slices.SortFunc(events, func(x, y event) int {
		return cmp.Or(cmp.Compare(x.Table, y.Table), cmp.Compare(x.Alert, y.Alert), cmp.Compare(x.Detail, y.Detail))
	})
	return events
}

// attack is the one alert for all tables that trip together. While it stands, only a later wave raises it again.
func (a alerts) attack(now status.Report) []event {
	var tables []string
	var latest time.Time
	for i := range now.Tables {
		t := &now.Tables[i]
		if _, found := t.Problem(status.PossibleAttack); found {
			tables, latest = append(tables, t.Name), replica.Latest(latest, t.Tripped())
		}
	}
	if tables == nil {
		return nil
	}
	c := cause{table: everyTable, kind: status.PossibleAttack}
	if s := a[c]; s != nil && latest.Sub(s.since) <= status.AttackWindow {
		s.seen = now.Time
		return nil
	}
	a[c] = &standing{since: latest, seen: now.Time, fired: true, critical: true}
	return []event{{
		Alert: c.kind, Firing: true, Critical: true, Table: c.table, Time: now.Time,
		Detail: replica.AttackText(len(tables)), Next: "icemirror pause", Tables: tables,
	}}
}

// outlastFailures are the alerts of which a poll that fails says nothing.
var outlastFailures = []status.Kind{status.IsHeld, status.IsPaused, status.IsDiverged, status.IsDropped, status.BothWritten, status.NoPrimary}

// causes returns a table's alerts, each with what to say when it begins.
func (a alerts) causes(t *status.Table) map[cause]status.Problem {
	if len(t.Problems) == 0 {
		return nil
	}
	found := map[cause]status.Problem{}
	for _, problem := range t.Problems {
		switch {
		case problem.Kind == status.PossibleAttack:
			continue
		case problem.Kind == status.Guard:
			for _, pin := range t.Guards() {
				problem.Text = t.GuardText(pin)
				found[cause{t.Name, status.Guard, pin.Name}] = problem
			}
			continue
		case problem.Kind == status.Breach && t.Reason != "":
			problem.Text, problem.Next = problem.Text+"; "+t.Reason, t.Next
		case problem.Kind == status.IsHeld || problem.Kind == status.IsDiverged || problem.Kind == status.IsDropped:
			problem.Text = string(problem.Kind) + ": " + problem.Text
		}
		if problem.Critical || slices.Contains(warnings, problem.Kind) {
			found[cause{table: t.Name, kind: problem.Kind}] = problem
		}
	}
	for _, kind := range outlastFailures {
		if c := (cause{table: t.Name, kind: kind}); t.State == status.Failed && a[c] != nil && a[c].fired {
			found[c] = status.Problem{}
		}
	}
	return found
}

func ending(c cause, now status.Report) string {
	t := now.Find(c.table)
	switch {
	case c.kind == status.PossibleAttack:
		return fmt.Sprintf("fewer than %d of the tables that tripped together still have their alerts", replica.ManyTripped)
	case t == nil:
		return "it is no longer followed under this name"
	case c.kind == status.Guard:
		return "the pin " + c.pin + " is gone"
	case c.kind == status.Damaged:
		return "no damage stands; the last verification: " + t.Words(now.Time).Verified
	case c.kind == status.DrillFailed || c.kind == status.DrillOverdue:
		return fmt.Sprintf("no longer %s; the last drill: %s", c.kind, t.Words(now.Time).Drilled)
	case c.kind == status.Unlocked || c.kind == status.LockOverdue:
		return fmt.Sprintf("no longer %s; its locks: %s", c.kind, cmp.Or(t.Words(now.Time).Locked, "none are asked for"))
	case c.kind == status.Breach:
		return fmt.Sprintf("the rpo is no longer breached; the state is %s", t.State)
	}
	return fmt.Sprintf("no longer %s; the state is %s", c.kind, t.State)
}

// manyEvents is how many tables that begin or end one alert together are told of as one.
const manyEvents = 3

// told is an event in words, or several of one kind.
type told struct {
	event
	// subject is the table's name, or a count and the first few.
	subject string
}

// tell says a common cause once.
func tell(events []event) (lines []told) {
	type kind struct {
		alert  status.Kind
		firing bool
	}
	lines, events = tellAttack(events)
	tables := map[kind][]string{}
	for _, e := range events {
		tables[kind{e.Alert, e.Firing}] = append(tables[kind{e.Alert, e.Firing}], e.Table)
	}
	for _, e := range events {
		switch names, untold := tables[kind{e.Alert, e.Firing}]; {
		case !untold:
		case len(names) < manyEvents:
			lines = append(lines, told{e, e.Table})
		default:
			subject := fmt.Sprintf("%s (%s); the first", status.Count(len(names), "table"), status.ListNames(names, len(names)))
			lines = append(lines, told{e, subject})
			delete(tables, kind{e.Alert, e.Firing})
		}
	}
	return lines
}

// tellAttack lets a possible attack speak for its tables' own alerts, and returns the other events.
func tellAttack(events []event) (lines []told, others []event) {
	attacked := map[string]bool{}
	for _, e := range events {
		if len(e.Tables) > 0 {
			lines = append(lines, told{e, status.ListNames(e.Tables, len(e.Tables))})
		}
		for _, table := range e.Tables {
			attacked[table] = true
		}
	}
	return lines, slices.DeleteFunc(slices.Clone(events), func(e event) bool {
		return len(e.Tables) > 0 || e.Firing && attacked[e.Table] && (e.Alert == status.Guard || e.Alert == status.IsHeld)
	})
}
