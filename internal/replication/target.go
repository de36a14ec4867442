package replication

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// chooseTarget returns the replica that this version of the source belongs in. It is
// current, unless the name is new at the destination or now means another table.
func (s *run) chooseTarget(ctx context.Context, current *target, version replica.Version) (*target, error) {
	var replaced *catalog.Pointer
	var predecessor *ledger.Ledger
	switch {
	case current == nil:
		if err := s.to.Admit(ctx, s.Destination); err != nil {
			return nil, err
		}
		if err := s.checkKind(ctx); err != nil {
			return nil, err
		}
	case current.superseded:
		replaced = current.pointer
	default:
		summary := current.Summary()
		same := version.Is(summary.Origin)
		if err := s.checkNotItself(summary, version); err != nil {
			return nil, err
		}
		if err := s.checkCase(ctx, summary, same); err != nil {
			return nil, err
		}
		if same {
			return current, s.checkWritable(ctx, current)
		}
		if err := s.checkReplacement(ctx, current, version); err != nil {
			return nil, err
		}
		replaced, predecessor = current.pointer, current.Ledger
	}
	next, err := s.earlierReplica(ctx, version, replaced)
	if next == nil && err == nil {
		next, err = s.newReplica(ctx, version)
	}
	if err == nil && !next.registered {
		next.pointer, next.predecessor = replaced, predecessor
	}
	return next, err
}

// checkKind refuses a name that the destination has for a view in place of a table, or the reverse.
func (s *run) checkKind(ctx context.Context) error {
	kinds := "a table at the source and a view"
	if s.Destination.View {
		kinds = "a view at the source and a table"
	}
	other := s.Destination
	other.View = !other.View
	// Not every catalog has views, or lets us look at them.
	if at, _ := s.to.Load(ctx, other); at == nil {
		return nil
	}
	return fmt.Errorf("%s is %s at the destination; rename or drop that one, or give the replica another name with `as`", other, kinds)
}

// checkCase refuses a name that a catalog which ignores case has given to another table's replica.
func (s *run) checkCase(ctx context.Context, summary ledger.Summary, same bool) error {
	last, name := summary.Published, s.Destination.String()
	if same || last == nil || last.Table == name || !strings.EqualFold(last.Table, name) {
		return nil
	}
	if inUse, err := s.sourceStillThere(ctx, summary); !inUse {
		return err
	}
	err := fmt.Errorf("the name %s is %w: the destination catalog ignores case, and the replica of %s has it; "+
		"give one of them another with `as`", name, catalog.ErrUnsupported, last.Source.Table)
	return &replica.UnsupportedError{Err: err}
}

// earlierReplica looks for a replica of this table that the destination has under
// another name, or under none.
func (s *run) earlierReplica(ctx context.Context, version replica.Version, replaced *catalog.Pointer) (*target, error) {
	registrations, err := s.to.Registry().Find(ctx, version.Identity())
	if err != nil {
		return nil, err
	}
	chosen, err := s.chooseAmong(ctx, registrations, version)
	if chosen == nil {
		return nil, err
	}
	if summary := chosen.Summary(); replica.IsRetired(summary) {
		if replaced != nil || summary.SourceName() != s.sourceName || s.mayShareName(ctx, chosen) {
			return nil, replica.RefuseRetired(summary)
		}
		return nil, replica.Writable(summary)
	}
	found := &target{Ledger: chosen}
	if err := s.followRename(ctx, found, registrations, replaced); err != nil {
		return nil, err
	}
	if !found.registered {
		// A catalog that manages storage deletes a dropped table's folder.
		placement, err := s.place(ctx, version)
		if err != nil || placement.Managed && placement.Folder != chosen.Summary().Origin.Folder {
			return nil, err
		}
	}
	if err := s.checkWritable(ctx, found); err != nil || found.registered || found.leftover != nil {
		return found, err
	}
	return found, s.to.CheckNotInUse(ctx, chosen)
}

// mayShareName reports whether another replica may have had the name, so that the name alone does not lead to this one.
func (s *run) mayShareName(ctx context.Context, l *ledger.Ledger) bool {
	entries, err := s.to.Registry().Named(ctx, []string{s.name})
	return err != nil || slices.ContainsFunc(entries, func(entry ledger.Registration) bool {
		return entry.Table == s.name && entry.Receipts != l.Folder()
	})
}

// chooseAmong returns the replica of this table that is this config's, if one is.
func (s *run) chooseAmong(
	ctx context.Context, registrations []ledger.Registration, version replica.Version,
) (renamed *ledger.Ledger, _ error) {
	var others []string
	for _, registration := range registrations {
		if err := s.to.CheckRegistered(registration.Receipts); err != nil {
			return nil, err
		}
		l, err := s.to.OpenLedger(ctx, registration.Receipts)
		if err != nil {
			return nil, err
		}
		summary := l.Summary()
		if summary.Origin == nil || summary.Origin.UUID != version.Identity() {
			continue
		}
		if err := s.checkNotItself(summary, version); err != nil {
			return nil, err
		}
		source, name := registration.Source, registration.Table
		if last := summary.Published; last != nil {
			source, name = last.Source.Table, last.Table
		}
		switch owned, likely := s.owns(source, name); {
		case source == s.sourceName && name == s.name:
			return l, nil
		case source == s.sourceName:
			others = append(others, name)
		case owned || likely && renamed == nil:
			if stillThere, err := s.sourceStillThere(ctx, summary); err != nil {
				return nil, err
			} else if !stillThere {
				renamed = l
			}
		}
	}
	if len(others) > 0 && renamed == nil {
		s.warn(fmt.Sprintf("this table is already replicated as %s, which is left as it is; %s is a second replica, copied afresh",
			others[0], s.name))
	}
	return renamed, nil
}

// owns judges a replica whose source has been renamed since. The config may have been edited to follow the rename,
// so one that it no longer selects is likely its own if it is named in the same way.
func (s *run) owns(sourceText, nameText string) (owned, likely bool) {
	source, sourceErr := catalog.ParseName(sourceText)
	name, nameErr := catalog.ParseName(nameText)
	if sourceErr != nil || nameErr != nil {
		return false, false
	}
	if _, selected := s.engine.Tables.Match(source); selected {
		return replica.Owns(s.engine.Tables, source, name), false
	}
	return false, slices.Equal(name.Namespace, s.Destination.Namespace) || sourceText == nameText && s.sourceName == s.name
}

// sourceStillThere reports whether a replica's source is still there under its own name.
// Then the table in hand is not that one renamed, but a second registration of its metadata.
func (s *run) sourceStillThere(ctx context.Context, summary ledger.Summary) (bool, error) {
	name, err := catalog.ParseName(summary.SourceName())
	if err != nil {
		return false, err
	}
	name.View = s.Source.View
	pointer, err := s.from.Catalog.Load(ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("source catalog: %w", err)
	}
	document, err := s.from.Read(ctx, name, pointer)
	return err == nil && document.Is(summary.Origin), err
}
