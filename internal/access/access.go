// Package access keeps the source's grants at the destination, compares the two
// sides, and grants on replicas what the source grants on their tables.
//
// A service resolves whatever reaches a table, through its namespace, catalog or tags, into grants
// on that table. Only such grants are ever made, since a wider one would reach other tables too.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
)

// ErrRefused is in the error of a grant that the service is known not to have made.
var ErrRefused = errors.New("refused")

// Refused marks an error as an ErrRefused, and keeps its text.
func Refused(err error) error { return fmt.Errorf("%w%.0w", err, ErrRefused) }

// Service is the part of a catalog that says who may do what. It is safe for concurrent use.
type Service interface {
	Kind() Kind

	// List fails if the caller would see only some of the grants.
	List(ctx context.Context) (Listing, error)

	// Grant makes a grant that has no Via and no Filter. One that is there already is no error.
	Grant(ctx context.Context, on catalog.Name, grant Grant) error

	// Revoke takes back such a grant. For one with GrantOption, it leaves the privilege itself.
	Revoke(ctx context.Context, on catalog.Name, grant Grant) error
}

// Listing is all of a catalog's grants at one time. It is safe for concurrent use.
type Listing interface {
	On(ctx context.Context, name catalog.Name) (Rights, error)
}

// Rights are the grants that reach one table or view.
type Rights struct {
	Table []Grant `json:"table,omitempty"`
	// Namespace are the rights to its namespace itself, such as creating tables there.
	Namespace []Grant `json:"namespace,omitempty"`
	// Tags are the table's LF-tags, with those that it inherits, and its columns' own.
	Tags []Tag `json:"tags,omitempty"`
}

// Tag is an LF-tag on a table, or on one of its columns.
type Tag struct {
	Column string `json:"column,omitempty"`
	Key    string `json:"key"`
	Value  string `json:"value"`
}

// Grant is one privilege of one principal, in the service's own words.
type Grant struct {
	Principal string `json:"principal"`
	Privilege string `json:"privilege"`
	// GrantOption makes this the right to pass the privilege on. The privilege itself is another Grant.
	GrantOption bool `json:"grant_option,omitempty"`
	// Columns are sorted. If there are none, the grant is for all.
	Columns []string `json:"columns,omitempty"`
	// Filter describes a limit on rows, or a condition. Equal text means an equal limit.
	Filter string `json:"filter,omitempty"`
	// Via says how the grant reaches the table. It is empty for one that Service.Grant could have made.
	Via string `json:"via,omitempty"`
}

// String gives the privilege with its limits.
func (g Grant) String() string {
	text := g.Privilege
	if len(g.Columns) > 0 {
		text += " (" + strings.Join(g.Columns, ", ") + ")"
	}
	if g.Filter != "" {
		text += " [" + g.Filter + "]"
	}
	if g.GrantOption {
		text = "the right to grant " + text
	}
	return text
}

func (g Grant) equal(other Grant) bool { return compareGrants(g, other) == 0 }

// compareGrants puts a privilege before the right to grant it.
func compareGrants(a, b Grant) int {
	if a.Principal == b.Principal && a.GrantOption != b.GrantOption {
		if a.GrantOption {
			return 1
		}
		return -1
	}
	return cmp.Or(
		strings.Compare(a.Principal, b.Principal),
		strings.Compare(a.Privilege, b.Privilege),
		slices.Compare(a.Columns, b.Columns),
		strings.Compare(a.Filter, b.Filter),
		strings.Compare(a.Via, b.Via),
	)
}

// union returns the grants sorted, each once, or nil if there are none.
func union(lists ...[]Grant) []Grant {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(slices.Concat(lists...)), compareGrants), Grant.equal)
}

func has(grants []Grant, grant Grant) bool { return slices.ContainsFunc(grants, grant.equal) }

func where(grants []Grant, keep func(Grant) bool) (kept []Grant) {
	for _, grant := range grants {
		if keep(grant) {
			kept = append(kept, grant)
		}
	}
	return kept
}

func without(grants, others []Grant) []Grant {
	return where(grants, func(grant Grant) bool { return !has(others, grant) })
}

// covers reports whether some grants give all that another does. They must have been expanded.
func covers(held []Grant, needed Grant) bool {
	var columns []string
	for _, grant := range held {
		same := grant.Principal == needed.Principal && grant.Privilege == needed.Privilege && grant.GrantOption == needed.GrantOption
		if !same || grant.Filter != "" && grant.Filter != needed.Filter {
			continue
		}
		if len(grant.Columns) == 0 {
			return true
		}
		columns = append(columns, grant.Columns...)
	}
	missing := func(column string) bool { return !slices.Contains(columns, column) }
	return len(needed.Columns) > 0 && !slices.ContainsFunc(needed.Columns, missing)
}
