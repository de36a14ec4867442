package config

import (
	"maps"
	"slices"
	"time"
)

// The values of access.mode.
const (
	AccessOff    = "off"
	AccessRecord = "record"
	AccessApply  = "apply"
)

var accessModes = []string{AccessOff, AccessRecord, AccessApply}

const (
	// SameName, mapped to itself, keeps the name of every principal that the map does not list.
	SameName = "*"
	// AnyIAMPrincipal is Lake Formation's name for whomever IAM allows.
	AnyIAMPrincipal = "IAM_ALLOWED_PRINCIPALS"
)

// Access says what becomes of the source's grants.
type Access struct {
	// `record` keeps a record of the source's grants at the destination. `apply` also makes them there.
	Mode string `yaml:"mode" default:"off"`
	// A map from the source's principals to the destination's. No two may have the same counterpart.
	// `"*": "*"` keeps the names of those that are not listed.
	Principals map[string]string `yaml:"principals"`
	// Principals of either side that are neither compared nor granted to.
	Ignore []string `yaml:"ignore"`
	// How often `run` looks at the grants.
	Every time.Duration `yaml:"every" default:"5m"`
}

// IsOn reports whether grants are recorded.
func (a Access) IsOn() bool { return a.Mode == AccessRecord || a.Mode == AccessApply }

func (l *loader) checkAccess() error {
	access, source := l.config.Access, l.config.Source.Catalog["type"]
	switch {
	case access.Mode != "" && !slices.Contains(accessModes, access.Mode):
		return l.fault("access.mode", "must be off, record or apply")
	case access.IsOn() && source != "" && source != typeGlue && source != typeREST:
		return l.fault("access.mode", "needs a source whose grants icemirror can read, which are Glue and Polaris; set it to off")
	case access.Mode == AccessApply && len(access.Principals) == 0:
		return l.fault("access.principals", `is missing, so nothing would be granted; map each principal, or give "*": "*" to keep names`)
	case access.Every != 0 && access.Every < time.Second:
		return l.fault("access.every", "must be at least 1s, as in 5m")
	}
	sources := map[string]string{}
	for _, from := range slices.Sorted(maps.Keys(access.Principals)) {
		switch to, path := access.Principals[from], "access.principals."+from; {
		case from == "" || to == "":
			return l.fault(path, "needs a principal on both sides; to leave one out, list it in access.ignore")
		case (from == SameName) != (to == SameName):
			return l.fault(path, `cannot be %q; * maps only to itself, which keeps the names that are not listed`, to)
		case from == AnyIAMPrincipal || to == AnyIAMPrincipal:
			return l.fault(path, "cannot map %s, which stands for other people at each side; remove it", AnyIAMPrincipal)
		case sources[to] != "":
			return l.fault(path, "maps to %s as %s does, which would get more than either has; give each its own", to, sources[to])
		default:
			sources[to] = from
		}
	}
	return nil
}
