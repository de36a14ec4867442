package failback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

// Change is what users did to a table's name while the destination was the primary.
type Change string

// The changes. A table that was re-created is two: one dropped, and one created.
const (
	WasCreated Change = "created"
	WasRenamed Change = "renamed"
	WasDropped Change = "dropped"
)

// changes brings the source's catalog in line with the destination's, before any file is copied.
type changes struct {
	op       Operator
	selected replica.Selection
	dryRun   bool
	// asked is true of the names that the arguments select.
	asked func(catalog.Name) bool
	// tables are all that get a result.
	tables []*table

	// unknown are the destination's tables that no replica has the name of.
	unknown []unknownTable
	// allReplicas are all the warehouse's replicas, once they are needed.
	allReplicas []*replica.Replica
	promotions  promotions
}

// applyChanges drops and renames tables at the source, and adds the new ones to those that are to be failed back.
func (o Operator) applyChanges(
	ctx context.Context, tables []*table, selected replica.Selection, dryRun bool,
) ([]*table, replica.Selection) {
	c := o.findChanges(ctx, tables, selected, dryRun)
	c.findRenamed(ctx)
	c.findCreated(ctx)
	c.reportVanished()
	if o.Finish {
		c.reportUnaccounted(ctx)
	}
	for _, t := range c.tables {
		if t.Table == "" {
			t.Table = t.replica.Source.String()
		}
	}
	c.drop(ctx)
	c.rename(ctx)
	return c.tables, c.withMembers()
}

func (o Operator) findChanges(ctx context.Context, tables []*table, selected replica.Selection, dryRun bool) *changes {
	// The selection has parsed them.
	asked, _ := selection.Filter(selected.Args)
	c := &changes{op: o, selected: selected, dryRun: dryRun, asked: asked, tables: tables}
	c.findUnknown(ctx)
	if len(c.unknown) > 0 || len(o.Drop) > 0 {
		c.allReplicas = selected.AllInWarehouse(ctx)
		c.promotions = promotions{destination: o.Destination, replicas: c.ours()}
	}
	return c
}

// reportCreated gives a result for each new table, for an undo: that writes nothing to the source, so it leaves them behind.
func (o Operator) reportCreated(ctx context.Context, selected replica.Selection) (results []*recovery.Result) {
	c := o.findChanges(ctx, nil, selected, true)
	c.findCreated(ctx)
	for _, t := range c.tables {
		if t.newTable == nil {
			continue
		}
		result := &recovery.Result{Outcome: replica.Outcome{Table: t.replica.Name.String(), Status: LeftBehind}}
		result.Warn("only the destination has this table; `icemirror failback %s --finish` takes it to the source",
			replica.Argument(result.Table))
		results = append(results, result)
	}
	warnings, err := o.Destination.Unaccounted(ctx, selected.All())
	if err != nil && (len(warnings) > 0 || !errors.Is(err, store.ErrDenied)) {
		warnings = append(warnings, err.Error())
	}
	if len(warnings) > 0 {
		outcome := replica.Outcome{Table: replica.Unnamed, Status: LeftBehind, Warnings: warnings}
		results = append(results, &recovery.Result{Outcome: outcome})
	}
	return results
}

// ours are the config's replicas that have receipts.
func (c *changes) ours() []*replica.Replica {
	return slices.DeleteFunc(slices.Clone(c.allReplicas), func(r *replica.Replica) bool { return !r.Owned || r.Summary().Origin == nil })
}

// withMembers is the selection with the tables that groups have from now on.
func (c *changes) withMembers() replica.Selection {
	selected := c.selected
	selected.Tables = slices.Clone(selected.Tables)
	selected.Former = slices.Clone(selected.Former)
	selected.OtherMembers = slices.Clone(selected.OtherMembers)
	for _, t := range c.tables {
		if t.Change == "" || t.Status == replica.Failed {
			continue
		}
		isIt := func(r *replica.Replica) bool { return r == t.replica }
		selected.Tables = slices.DeleteFunc(selected.Tables, isIt)
		selected.Former = slices.DeleteFunc(selected.Former, isIt)
		selected.OtherMembers = slices.DeleteFunc(selected.OtherMembers, isIt)
		if t.Change != WasDropped {
			selected.Tables = append(selected.Tables, t.replica)
		}
	}
	return selected
}

// add makes a replica one of the failback's tables, if it is not.
func (c *changes) add(r *replica.Replica) *table {
	if i := slices.IndexFunc(c.tables, func(t *table) bool { return t.replica == r }); i >= 0 {
		return c.tables[i]
	}
	t := &table{op: c.op, dryRun: c.dryRun, replica: r}
	c.tables = append(c.tables, t)
	return t
}

// addResult adds a result for a table of the destination's that has no receipts.
func (c *changes) addResult(name catalog.Name) *table {
	t := c.add(&replica.Replica{Ledger: c.op.Destination.Ledger(""), Source: name, Name: name, State: replica.NoReplica})
	t.Table = name.String()
	return t
}

func (c *changes) leaveBehind(name catalog.Name, format string, args ...any) {
	c.addResult(name).leaveBehind(format, args...)
}

func (t *table) leaveBehind(format string, args ...any) {
	t.Status, t.Change = LeftBehind, ""
	t.Warn(format, args...)
}

// isNamed reports whether an argument is one of a table's whole names.
func (c *changes) isNamed(table selection.Table) bool {
	return slices.Contains(c.selected.Args, table.Source.String()) || slices.Contains(c.selected.Args, table.Destination.String())
}

// isAsked reports whether the arguments select a name at the destination, or one that it would have at the source.
func (c *changes) isAsked(name catalog.Name) bool {
	askedAtSource := func(table selection.Table) bool { return c.asked(table.Source) }
	return c.asked(name) || slices.ContainsFunc(c.selected.SourcesOf(name), askedAtSource)
}

var errNotSelected = errors.New("no entry in tables leads to that name")

// sourceNameOf gives a name at the destination its name at the source. If several entries lead to it,
// the arguments decide, and then the namespaces that are replicated already.
func (c *changes) sourceNameOf(name catalog.Name) (selection.Table, error) {
	candidates := c.selected.SourcesOf(name)
	if len(candidates) == 0 {
		return selection.Table{}, errNotSelected
	}
	ours := c.ours()
	for _, prefer := range []func(selection.Table) bool{
		func(table selection.Table) bool { return slices.Contains(c.selected.Args, table.Source.String()) },
		func(table selection.Table) bool {
			return slices.ContainsFunc(ours, func(r *replica.Replica) bool { return r.Source.String() == table.Source.String() })
		},
		func(table selection.Table) bool {
			sameNamespace := func(r *replica.Replica) bool { return slices.Equal(r.Source.Namespace, table.Source.Namespace) }
			return slices.ContainsFunc(ours, sameNamespace)
		},
	} {
		preferred := slices.DeleteFunc(slices.Clone(candidates), func(table selection.Table) bool { return !prefer(table) })
		if len(preferred) > 0 {
			candidates = preferred
		}
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	var names []string
	for _, table := range candidates {
		names = append(names, table.Source.String())
	}
	return selection.Table{}, fmt.Errorf("at the source %s could be %s; give the name that it is to have, as in `icemirror failback %s`",
		name, strings.Join(names, " or "), replica.Argument(names[0]))
}

// checkAgreed refuses a change that was made after the operator saw the plan.
func (t *table) checkAgreed() error {
	if t.op.Planned == nil || slices.ContainsFunc(t.op.Planned, func(planned *Result) bool {
		return planned.Table == t.Table && planned.Change == t.Change && planned.Changes
	}) {
		return nil
	}
	return fmt.Errorf("the plan did not say that it was %s; run this again to see how it stands", t.Change)
}

// sourceHas reports whether a table or a view has a name at the source, or in a dry run would still have it.
func (o Operator) sourceHas(ctx context.Context, name catalog.Name) (bool, error) {
	if o.vacated[name.String()] {
		return false, nil
	}
	if _, err := o.Source.Catalog.Load(ctx, name); !errors.Is(err, catalog.ErrNotFound) {
		return err == nil, err
	}
	// Not every catalog has views, or lets us look at them.
	name.View = !name.View
	_, err := o.Source.Catalog.Load(ctx, name)
	return err == nil, nil
}

func nameTaken(name catalog.Name) error {
	return fmt.Errorf("the source's %s is now %w; rename it or, if it was dropped at the destination on purpose, add --drop %s",
		name, errAnotherTable, replica.Argument(name.String()))
}
