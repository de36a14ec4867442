package selection

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
)

// search is one call of Choose.
type search struct {
	*listing
	configured, asked *pattern.Set
	// scope limits which namespaces are listed.
	scope *pattern.Set
	// expected are the rules or arguments that must each select something.
	expected pattern.Rules
	// namespaces are all that the catalog has, if they were needed.
	namespaces [][]string
	// denied is why the catalog's namespaces are unknown, if they were needed.
	denied error
	// unreadable holds the errors of names that could be neither listed nor loaded.
	unreadable map[string]error
}

func (q *search) inScope(namespace []string) bool {
	return q.configured.Reach(namespace) && q.scope.Reach(namespace)
}

func (q *search) run(ctx context.Context) error {
	allSpelled := !wide(q.configured) || !wide(q.scope)
	if allSpelled {
		// Walking a large catalog is slow, so it is left out when the rules spell each namespace.
		if err := q.listSpelled(ctx); err != nil || len(q.unmet(q.entries())) == 0 {
			return err
		}
	}
	namespaces, err := q.source.Namespaces(ctx)
	switch refused := errors.Is(err, catalog.ErrDenied) || errors.Is(err, catalog.ErrUnsupported); {
	case err == nil:
	case allSpelled && (refused || len(q.entries()) > 0):
		// They were wanted only to suggest a spelling.
		return ctx.Err()
	case refused:
		q.denied = namespacesError(err)
		return q.listSpelled(ctx)
	default:
		return namespacesError(err)
	}
	q.namespaces = namespaces
	if err := q.add(ctx, namespaces, q.inScope); err != nil {
		return err
	}
	if err := q.listSpelled(ctx); err != nil {
		return err
	}
	lookalikes := pattern.NewSet(q.unmet(q.entries()).IgnoringCase())
	return q.add(ctx, namespaces, lookalikes.Reach)
}

func wide(rules *pattern.Set) bool {
	return slices.ContainsFunc(rules.Rules, func(rule pattern.Rule) bool { return !rule.Exclude && rule.Wide() })
}

// listSpelled lists the namespaces that rules and arguments spell out, and
// loads exact names where that is denied.
func (q *search) listSpelled(ctx context.Context) error {
	rules := slices.Concat(q.configured.Rules, q.asked.Rules).Inclusions()
	if err := q.add(ctx, slices.DeleteFunc(spelled(rules), q.known), q.inScope); err != nil {
		return err
	}
	q.unreadable = map[string]error{}
	for _, rule := range rules {
		if name := rule.Example(); rule.Exact() && q.configured.Selects(name) && q.scope.Selects(name) {
			q.unreadable[name.String()] = q.probe(ctx, name)
		}
	}
	return ctx.Err()
}

// known ignores case, since a catalog that does too would give each table a second name.
func (q *search) known(namespace []string) bool {
	return slices.ContainsFunc(q.namespaces, func(other []string) bool { return slices.EqualFunc(namespace, other, strings.EqualFold) })
}

// unmet returns the expected rules that select none of the entries.
func (q *search) unmet(entries []catalog.Entry) (rules pattern.Rules) {
	met := pattern.NewSet(q.expected).FirstMatches(func(yield func(catalog.Name) bool) {
		for name := range namesOf(entries) {
			if q.configured.Selects(name) && !yield(name) {
				return
			}
		}
	})
	for i, rule := range q.expected {
		if _, found := met[i]; !found {
			rules = append(rules, rule)
		}
	}
	return rules
}

func namesOf(entries []catalog.Entry) iter.Seq[catalog.Name] {
	return func(yield func(catalog.Name) bool) {
		for i := range entries {
			if !yield(entries[i].Name) {
				return
			}
		}
	}
}
