package replica

import (
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

// applyConfig sets whether the config owns a replica, and the settings that follow from that.
func (s Selector) applyConfig(r *Replica) {
	r.Settings = s.Defaults
	r.Owned = Owns(s.Tables, r.Source, r.Name)
	if r.Owned {
		table, _ := s.Tables.Match(r.Source)
		r.Settings = table.Settings
	}
}

// disownStrangers clears Owned on a replica that only seems to be this config's: it has the same names, but in another
// destination catalog. Unlike one that was replaced, it comes from another source, and nobody has accepted a table in its place.
func (s Selector) disownStrangers(replicas []*Replica) {
	inCatalog := map[string]*Replica{}
	for _, r := range replicas {
		if r.InCatalog() && r.Summary().Origin != nil {
			inCatalog[r.Folder()] = r
		}
	}
	for _, r := range replicas {
		if r.InCatalog() || r.Point == nil || r.Summary().Accepted != "" || IsDropped(r.Summary()) {
			continue
		}
		for _, rival := range r.rivals {
			if holder := inCatalog[rival.Receipts]; holder != nil && rival.Table == r.Name.String() && !sameSource(r, holder) {
				r.Owned, r.Settings = false, s.Defaults
			}
		}
	}
}

// sameSource reports whether two replicas' tables have been in one bucket, or side by side on local disk.
func sameSource(a, b *Replica) bool {
	places := map[string]bool{}
	place := func(home string) string {
		if uri.Parse(home).Scheme == uri.File {
			home = uri.Dir(home)
		}
		return uri.Canonical(home)
	}
	for _, home := range a.Homes() {
		places[place(home)] = true
	}
	homes := b.Homes()
	if b.Point != nil {
		// A first pass may have died before it recorded its publish.
		homes = append(slices.Clip(homes), b.Point.Source.Home)
	}
	return slices.ContainsFunc(homes, func(home string) bool { return places[place(home)] })
}

// Owns reports whether a config's tables replicate one name to the other.
func Owns(tables *selection.Selector, source, name catalog.Name) bool {
	table, selected := tables.Match(source)
	return selected && table.Destination.String() == name.String()
}

// OwnsRegistration is Owns for a registration, whose names it returns. One whose names cannot be read is nobody's.
func OwnsRegistration(tables *selection.Selector, entry ledger.Registration) (source, name catalog.Name, owned bool) {
	var r Replica
	if r.setNames(entry.Source, entry.Table, entry.View) != nil {
		return source, name, false
	}
	return r.Source, r.Name, Owns(tables, r.Source, r.Name)
}

func (s Selector) reaches(r *Replica, args []string) bool {
	if r.Owned || s.Tables.Empty() {
		return true
	}
	// To a config that selects a name at the source, that name means its own table.
	_, meansOurs := s.Tables.Match(r.Name)
	return !meansOurs && slices.Contains(args, r.Name.String())
}
