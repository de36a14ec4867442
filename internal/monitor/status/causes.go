package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/replica"
)

// namesShown is how many tables are named before the rest are counted.
const namesShown = 3

// Cause is a problem, said once for all the tables that have it.
type Cause struct {
	// Problem is the first table's. If there are more, TABLE stands for a name in it.
	Problem
	Tables []*Table
	// Varies says that the other tables' texts differ from the first's.
	Varies bool
	// Breaches counts the tables that are in breach of their rpo.
	Breaches int
}

// Causes returns what is wrong, the gravest first. A breach counts under its cause, where it has one.
func (r *Report) Causes() []*Cause {
	type key struct {
		kind Kind
		root string
	}
	var causes []*Cause
	byKey := map[key]*Cause{}
	for i := range r.Tables {
		t := &r.Tables[i]
		for _, problem := range t.Problems {
			if problem.Kind == Breach && t.breachHasCause() {
				continue
			}
			k := key{kind: problem.Kind}
			if problem.Kind == Failing {
				// An error ends with its root, after the names and paths that differ from table to table.
				text := t.unnamed(problem.Text)
				k.root = text[strings.LastIndex(text, ": ")+1:]
			}
			if byKey[k] == nil {
				byKey[k] = &Cause{Problem: problem}
				causes = append(causes, byKey[k])
			}
			byKey[k].add(t, problem)
		}
	}
	slices.SortStableFunc(causes, func(a, b *Cause) int { return cmp.Compare(a.Kind.rank(), b.Kind.rank()) })
	return causes
}

// stopsReplication are the kinds of problem from which a breach follows.
var stopsReplication = []Kind{ReplicaLost, IsDiverged, IsHeld, IsPaused, SourceDown, IsUnsupported, Failing, NoReplica}

func (t *Table) breachHasCause() bool { return slices.ContainsFunc(stopsReplication, t.has) }

func (c *Cause) add(t *Table, problem Problem) {
	if len(c.Tables) == 1 {
		c.Text, c.Next = c.Tables[0].unnamed(c.Text), c.Tables[0].unnamed(c.Next)
	}
	c.Varies = c.Varies || len(c.Tables) > 0 && t.unnamed(problem.Text) != c.Text
	c.Tables = append(c.Tables, t)
	if t.Breach && slices.Contains(stopsReplication, c.Kind) {
		c.Breaches++
	}
}

func (t *Table) unnamed(text string) string { return replica.WithPlaceholder(text, t.Name, t.Replica) }

// Example is what to say for all the tables. Where their texts differ, it is the first one's.
func (c *Cause) Example() string {
	if !c.Varies {
		return c.Text
	}
	first, _ := c.Tables[0].Problem(c.Kind)
	return "for one, " + c.Tables[0].Name + ": " + first.Text
}

// Names lists the first few tables, and counts the rest.
func (c *Cause) Names() string {
	var names []string
	for _, t := range c.Tables[:min(len(c.Tables), namesShown)] {
		names = append(names, t.Name)
	}
	return ListNames(names, len(c.Tables))
}

// ListNames words the first of some names, of which there are so many in all.
func ListNames(names []string, count int) string {
	names = names[:min(len(names), namesShown)]
	if more := count - len(names); more > 0 {
		return strings.Join(names, ", ") + " and " + humanize.Comma(int64(more)) + " more"
	}
	return strings.Join(names, ", ")
}

// Extent counts the tables, and the breaches that follow from the cause.
func (c *Cause) Extent() string {
	extent := Count(len(c.Tables), "table")
	switch {
	case c.Breaches == 0:
		return extent
	case c.Breaches == len(c.Tables):
		return extent + ", in breach of the rpo"
	}
	return fmt.Sprintf("%s, %s in breach of the rpo", extent, humanize.Comma(int64(c.Breaches)))
}

// Count puts a number before a noun.
func Count(number int, noun string) string {
	return humanize.Comma(int64(number)) + " " + english.PluralWord(number, noun, "")
}
