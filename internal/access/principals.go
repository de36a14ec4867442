package access

import (
	"slices"

	"github.com/icemirror/icemirror/internal/config"
)

// principals is the config's map from the source's principals to the destination's.
type principals struct {
	config.Access
	// targets are the destination's principals that the map names.
	targets map[string]bool
}

func newPrincipals(settings config.Access) principals {
	p := principals{Access: settings, targets: map[string]bool{}}
	for _, target := range settings.Principals {
		p.targets[target] = true
	}
	return p
}

// counterpart gives a source principal's name at the destination, and why nothing may be granted to it, if so.
// One that the map lacks is compared under its own name, unless that name stands for another: it then has none.
func (p principals) counterpart(source string) (name, obstacle string) {
	if target, mapped := p.Principals[source]; mapped {
		return target, ""
	}
	switch {
	case p.targets[source]:
		return "", "access.principals gives its name to another principal; map it too"
	case source == config.AnyIAMPrincipal:
		return source, "it stands for whomever IAM allows, so icemirror never grants to it"
	case p.Principals[config.SameName] == "":
		return source, "access.principals does not map it"
	}
	return source, ""
}

func (p principals) ignores(principal string) bool { return slices.Contains(p.Ignore, principal) }

// withoutIgnored leaves out the grants of ignored principals.
func (p principals) withoutIgnored(grants []Grant) []Grant {
	return where(grants, func(grant Grant) bool { return !p.ignores(grant.Principal) })
}
