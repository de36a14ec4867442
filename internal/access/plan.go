package access

import (
	"slices"
)

// plan decides, for one table and with no request, which grants are to be made and taken back.
type plan struct {
	vocabulary
	principals principals
	// source is what the source grants, expanded. It is empty if the services are unlike.
	source []Grant
	// destination is what the destination grants, and made what icemirror has granted or was about to.
	destination, made []Grant
	promoted          bool
	// sameColumn reports whether a column of the source's has that name in the replica too.
	sameColumn func(name string) bool
}

// ours are the destination's grants that icemirror made.
func (p plan) ours() []Grant {
	return where(p.destination, func(grant Grant) bool { return has(p.made, grant) })
}

// obstacle says why one of the source's grants is not carried over as it is.
func (p plan) obstacle(grant Grant) string {
	_, obstacle := p.principals.counterpart(grant.Principal)
	switch {
	case obstacle != "":
		return obstacle
	case grant.Filter != "":
		return "icemirror cannot carry its filter over, so make it by hand"
	case grant.GrantOption && len(grant.Columns) > 0:
		return "icemirror cannot carry over a grant option for some columns, so make it by hand"
	}
	return ""
}

// mapSource returns the source's grants as the destination can have them, one for each principal and privilege.
func (p plan) mapSource() (all []Grant) {
	for _, grant := range p.source {
		name, _ := p.principals.counterpart(grant.Principal)
		if p.obstacle(grant) != "" || p.principals.ignores(name) {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(grant.Columns), func(column string) bool { return !p.sameColumn(column) })
		if len(grant.Columns) > 0 && len(columns) == 0 {
			continue
		}
		all = merge(all, Grant{Principal: name, Privilege: grant.Privilege, GrantOption: grant.GrantOption, Columns: columns})
	}
	return all
}

func merge(all []Grant, grant Grant) []Grant {
	i := slices.IndexFunc(all, func(other Grant) bool { return sameTarget(grant, other) && grant.GrantOption == other.GrantOption })
	switch {
	case i < 0:
		return append(all, grant)
	case len(all[i].Columns) == 0 || len(grant.Columns) == 0:
		all[i].Columns = nil
	default:
		all[i].Columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[i].Columns, grant.Columns))))
	}
	return all
}

func sameTarget(a, b Grant) bool { return a.Principal == b.Principal && a.Privilege == b.Privilege }

// wanted returns what icemirror is to have granted now.
func (p plan) wanted() []Grant {
	mapSource := p.mapSource()
	// Reads stay grants of their own, so that they do not lapse while writes come and go.
	wanted := p.reduce(where(mapSource, func(grant Grant) bool { return !p.isWrite(grant) }))
	if p.promoted {
		wanted = append(wanted, p.reduce(where(mapSource, p.isWrite))...)
	}
	// A grant option brings its privilege along, which must then be known as ours.
	for _, option := range where(wanted, func(grant Grant) bool { return grant.GrantOption }) {
		wanted = append(wanted, Grant{Principal: option.Principal, Privilege: option.Privilege})
	}
	return where(union(wanted), func(grant Grant) bool { return !p.blockedByOther(grant) })
}

// blockedByOther reports whether the service would fold a grant into someone else's, which revoking it would then take too.
func (p plan) blockedByOther(grant Grant) bool {
	return slices.ContainsFunc(p.destination, func(other Grant) bool {
		direct := other.Via == "" && other.Filter == ""
		folds := other.GrantOption == grant.GrantOption || len(other.Columns) > 0
		return direct && sameTarget(grant, other) && folds && !has(p.made, other)
	})
}

// changes returns what is to be granted and what is to be revoked, each in the order in which to do it.
func (p plan) changes() (grant, revoke []Grant) {
	wanted, ours := p.wanted(), p.ours()
	revoke = union(without(ours, wanted))
	slices.Reverse(revoke)
	return without(wanted, ours), revoke
}
