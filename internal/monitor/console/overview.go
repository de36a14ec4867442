package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
)

const (
	tablesPerPage = 50
	causesShown   = 8
	// attention is the value of show for the tables that are not protected.
	attention = "attention"
)

var worstFirst = []status.Protection{status.Unprotected, status.AtRisk, status.Primary, status.Protected}

// filter is what the reader asked to see.
type filter struct {
	Query string
	// Show is a protection or attention.
	Show    string
	State   status.State
	Problem status.Kind
}

func (f filter) link(page int) string {
	values := url.Values{}
	for key, value := range map[string]string{"q": f.Query, "show": f.Show, "state": string(f.State), "problem": string(f.Problem)} {
		if value != "" {
			values.Set(key, value)
		}
	}
	if page > 1 {
		values.Set("page", strconv.Itoa(page))
	}
	return "./?" + values.Encode() + "#tables"
}

// nameTest takes a query as a part of a name or, with a *, as a pattern like the config's. Case does not count.
func (f filter) nameTest() func(*status.Table) bool {
	query := strings.ToLower(f.Query)
	wanted, err := selection.Filter([]string{query})
	isPattern := err == nil && strings.Contains(query, "*")
	matches := func(text string) bool {
		text = strings.ToLower(text)
		if isPattern {
			if name, err := catalog.ParseName(text); err == nil && wanted(name) {
				return true
			}
		}
		return strings.Contains(text, query)
	}
	return func(t *status.Table) bool { return matches(t.Name) || t.Replica != t.Name && matches(t.Replica) }
}

func (f filter) passes(t *status.Table) bool {
	_, hasProblem := t.Problem(f.Problem)
	shown := f.Show == "" || f.Show == string(t.Protection) || f.Show == attention && t.Protection != status.Protected
	return shown && (f.State == "" || f.State == t.State) && (f.Problem == "" || hasProblem)
}

// chip is a link that narrows the list, and keeps the query.
type chip struct {
	Label   string
	Count   int
	Link    string
	Current bool
}

type row struct {
	*status.Table
	Words status.Words
}

type cause struct {
	*status.Cause
	Link string
}

// Tone is the protection that a table with only this cause would have.
func (c cause) Tone() status.Protection {
	switch {
	case c.Critical || c.Breaches > 0 || c.Kind == status.IsUnsupported || c.Kind == status.NoReplica:
		return status.Unprotected
	case c.Kind == status.IsPromoted:
		return status.Primary
	}
	return status.AtRisk
}

type overview struct {
	frame
	filter
	Estate status.Report
	// Answer is the worst table's.
	Answer     status.Protection
	Causes     []cause
	MoreCauses int

	Chips, States      []chip
	Rows               []row
	First, Last, Found int
	Previous, Next     string
}

func (c *Console) serveOverview(w http.ResponseWriter, r *http.Request) {
	query, now := r.URL.Query(), c.subject.Report()
	o := &overview{frame: frame{Title: "icemirror", Section: "overview", Time: now.Time}, Estate: now, filter: filter{
		Query: strings.TrimSpace(query.Get("q")), Show: query.Get("show"),
		State: status.State(query.Get("state")), Problem: status.Kind(query.Get("problem")),
	}}
	o.sumUp()
	page, _ := strconv.Atoi(query.Get("page")) // Anything else means the first.
	o.turnTo(page, o.choose())
	show(w, http.StatusOK, "overview.html", o)
}

func (o *overview) sumUp() {
	tables := o.Estate.Tables
	o.Answer = status.AtRisk
	if len(tables) > 0 {
		o.Answer = slices.MinFunc(tables, func(a, b status.Table) int { return rank(&a) - rank(&b) }).Protection
	}
	if troubled := len(tables) - o.Estate.Summary.Protected; troubled > 0 {
		o.Title = fmt.Sprintf("(%d) icemirror", troubled)
	}
	causes := o.Estate.Causes()
	o.MoreCauses = max(len(causes)-causesShown, 0)
	for _, c := range causes[:len(causes)-o.MoreCauses] {
		o.Causes = append(o.Causes, cause{Cause: c, Link: filter{Problem: c.Kind}.link(1)})
	}
}

func rank(t *status.Table) int { return slices.Index(worstFirst, t.Protection) }

// choose returns the tables that pass the filter, worst first, and counts those that each chip would show.
func (o *overview) choose() (found []*status.Table) {
	named := o.nameTest()
	all, protections, states := 0, map[status.Protection]int{}, map[status.State]int{}
	for i := range o.Estate.Tables {
		if t := &o.Estate.Tables[i]; named(t) {
			all++
			protections[t.Protection]++
			states[t.State]++
			if o.passes(t) {
				found = append(found, t)
			}
		}
	}
	// A streaming table does not jump about as it goes in and out of sync, since that leaves it protected.
	slices.SortStableFunc(found, func(a, b *status.Table) int { return rank(a) - rank(b) })

	newChip := func(label string, count int, f filter) chip {
		f.Query = o.Query
		return chip{Label: label, Count: count, Link: f.link(1), Current: f == o.filter}
	}
	o.Chips = []chip{newChip("All", all, filter{}), newChip("Needs attention", all-protections[status.Protected], filter{Show: attention})}
	if o.Problem != "" {
		o.Chips = append(o.Chips, newChip(o.Problem.Title(), len(found), filter{Problem: o.Problem}))
	}
	for state, count := range states {
		o.States = append(o.States, newChip(string(state), count, filter{State: state}))
	}
	slices.SortFunc(o.States, func(a, b chip) int { return cmp.Compare(a.Label, b.Label) })
	return found
}

func (o *overview) turnTo(page int, found []*status.Table) {
	o.Found = len(found)
	pages := max((o.Found+tablesPerPage-1)/tablesPerPage, 1)
	page = min(max(page, 1), pages)
	o.First, o.Last = (page-1)*tablesPerPage+1, min(page*tablesPerPage, o.Found)
	for _, t := range found[o.First-1 : o.Last] {
		o.Rows = append(o.Rows, row{Table: t, Words: t.Words(o.Time)})
	}
	if page > 1 {
		o.Previous = o.link(page - 1)
	}
	if page < pages {
		o.Next = o.link(page + 1)
	}
}
