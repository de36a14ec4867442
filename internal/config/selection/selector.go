// Package selection decides which tables are replicated, under which names and settings.
package selection

import (
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/pattern"
)

var (
	// ErrNoMatch is in a Problem whose name or pattern selects nothing.
	ErrNoMatch = errors.New("no table matches")
	// ErrUnseen is in a Problem that comes of a catalog which would not list or load something.
	ErrUnseen = errors.New("the catalog does not show it")
	// ErrBadArgument means that a name or pattern from the command line cannot be parsed.
	ErrBadArgument = errors.New("bad argument")
)

// Table is a selected table or view.
type Table struct {
	Source, Destination catalog.Name
	Settings            config.Settings
}

// Selector applies the rules of a config. It is safe for concurrent use.
type Selector struct {
	rules    *pattern.Set
	settings []config.Settings
}

// New parses rules, whose settings must be complete, as config.Load leaves them.
func New(rules []config.Rule) (*Selector, error) {
	var all pattern.Rules
	var settings []config.Settings
	for _, rule := range rules {
		parsed, err := pattern.ParseRule(rule.Match, rule.As)
		if err != nil {
			return nil, err
		}
		all, settings = append(all, parsed), append(settings, rule.Settings)
	}
	return &Selector{rules: pattern.NewSet(all), settings: settings}, nil
}

// Match reports whether a source name is selected, and how it is replicated.
func (s *Selector) Match(name catalog.Name) (Table, bool) {
	i, ok := s.rules.Find(name)
	if !ok || pattern.IsRehearsal(name) && !s.rules.Rules[i].Exact() {
		return Table{}, false
	}
	return Table{Source: name, Destination: s.rules.Rules[i].Destination(name), Settings: s.settings[i]}, true
}

// Empty reports whether the config has no tables at all, as one for the destination alone may not.
func (s *Selector) Empty() bool { return len(s.rules.Rules) == 0 }

// Named returns the tables that the config selects by their whole names. They are known without a source.
func (s *Selector) Named() (tables []Table) {
	for _, rule := range s.rules.Inclusions() {
		if table, selected := s.Match(rule.Example()); selected && rule.Exact() {
			tables = append(tables, table)
		}
	}
	return tables
}

// Filter returns a test for the names that command-line arguments ask for. No arguments ask for all.
func Filter(args []string) (func(catalog.Name) bool, error) {
	asked, _, err := parseArgs(args)
	if err != nil {
		return nil, err
	}
	return asked.Selects, nil
}

// parseArgs also returns the arguments that name tables. If none does, all tables are asked for.
func parseArgs(args []string) (asked *pattern.Set, named pattern.Rules, err error) {
	var rules pattern.Rules
	for _, arg := range args {
		rule, err := pattern.ParseRule(arg, "")
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", ErrBadArgument, err)
		}
		rules = append(rules, rule)
	}
	named = rules.Inclusions()
	if len(named) == 0 {
		rules = append(rules, everything()...)
	}
	return pattern.NewSet(rules), named, nil
}

func everything() pattern.Rules { return pattern.Rules{{Pattern: pattern.All()}} }
