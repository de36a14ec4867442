package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// everything names the row that stands in while no table is known.
const everything = "*"

// Unselectable gives a row to all that the config asks for and that gets no pass.
func Unselectable(choice selection.Choice, rpo time.Duration) (rows []Table) {
	add := func(name string, state State, err error) {
		rows = append(rows, Table{Name: name, State: state, Reason: err.Error(), RPOSeconds: rpo.Seconds(), Unknown: true})
	}
	for _, entry := range choice.Foreign {
		add(entry.Name.String(), Unsupported, selection.NotIceberg(entry))
	}
	for _, problem := range choice.Problems {
		add(problem.Name, Failed, problem.Err)
	}
	return rows
}

// Add adds the rows whose names the report lacks.
func (r *Report) Add(rows []Table) {
	named := map[string]bool{}
	for i := range r.Tables {
		named[r.Tables[i].Name] = true
	}
	for _, row := range rows {
		if !named[row.Name] {
			named[row.Name] = true
			r.Tables = append(r.Tables, row)
		}
	}
}

// FailListing records that the source cannot be listed. If no table is known
// either, a row stands in for all, since an empty report would look healthy.
func (r *Report) FailListing(reason string, rpo time.Duration, since time.Time) {
	r.ListingError = reason
	if len(r.Tables)+r.leftOut == 0 {
		r.Tables = []Table{{Name: everything, State: Failed, Reason: reason, RPOSeconds: rpo.Seconds(), Unknown: true, UnknownSince: since}}
	}
}

// keep leaves the tables that args name. An argument that names none is a selection.ErrBadArgument.
func (r *Report) keep(args []string) error {
	if len(args) == 0 {
		return nil
	}
	r.Unselected = nil
	matcher := func(args ...string) (func(Table) bool, error) {
		wanted, err := selection.Filter(args)
		return func(row Table) bool {
			name, err := catalog.ParseName(row.Name)
			return row.Name == everything || row.Name == replica.Unnamed || err == nil && wanted(name)
		}, err
	}
	for _, arg := range args {
		matches, err := matcher(arg)
		if err != nil {
			return err
		}
		if arg[0] != '!' && !slices.ContainsFunc(r.Tables, matches) {
			return fmt.Errorf("%w: %s is none of the config's tables; it may be misspelt or renamed, and `icemirror status` lists them all",
				selection.ErrBadArgument, arg)
		}
	}
	matches, err := matcher(args...)
	r.Tables = slices.DeleteFunc(r.Tables, func(row Table) bool { return !matches(row) })
	return err
}
