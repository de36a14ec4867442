package polaris

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/parallel"
)

const rolesAtOnce = 8

// holding is a catalog role's grant on one securable, and the principal roles that have it.
type holding struct {
	role      role
	holders   []role
	privilege string
}

// listing has the holdings of each securable, by its key.
type listing map[string][]holding

func (r resource) key() string { return fmt.Sprintf("%s %q %q", r.Type, r.Namespace, r.Table+r.View) }

// List shows all or fails: Polaris refuses a role's listing as a whole.
func (s *service) List(ctx context.Context) (access.Listing, error) {
	s.mu.Lock()
	clear(s.ready)
	s.mu.Unlock()
	catalogName, err := s.server.PolarisCatalog(ctx)
	if err != nil {
		return nil, err
	}
	all, err := get[roles](ctx, s, rolePath(catalogName))
	if err != nil {
		return nil, fmt.Errorf("list the catalog roles: %w", err)
	}
	type content struct {
		holders roles
		held    resources
	}
	contents, err := parallel.Map(ctx, rolesAtOnce, all.Roles, func(ctx context.Context, r role) (c content, err error) {
		if c.holders, err = get[roles](ctx, s, rolePath(catalogName, r.Name, "principal-roles")); err != nil {
			return c, err
		}
		c.held, err = get[resources](ctx, s, rolePath(catalogName, r.Name, "grants"))
		return c, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the catalog roles: %w", err)
	}
	found := listing{}
	for i, c := range contents {
		for _, grant := range c.held.Grants {
			found[grant.key()] = append(found[grant.key()], holding{all.Roles[i], c.holders.Roles, grant.Privilege})
		}
	}
	return found, nil
}

// On goes down from the catalog, since a securable inherits the grants of all that is above it.
func (l listing) On(_ context.Context, name catalog.Name) (rights access.Rights, _ error) {
	inherit := func(from resource, words string) {
		for _, h := range l[from.key()] {
			via := "the catalog role " + h.role.Name + " on " + words
			rights.Table = append(rights.Table, h.grants(onTable(h.privilege, name.View), via)...)
			rights.Namespace = append(rights.Namespace, h.grants(onNamespace(h.privilege), via)...)
		}
	}
	inherit(resource{Type: "catalog"}, "the catalog")
	for depth := range name.Namespace {
		levels := name.Namespace[:depth+1]
		inherit(resource{Type: "namespace", Namespace: levels}, "the namespace "+strings.Join(levels, "."))
	}
	for _, h := range l[resourceOf(name, "").key()] {
		for _, grant := range h.grants(onTable(h.privilege, name.View), "the catalog role "+h.role.Name) {
			if h.role.isOursFor(grant.Principal) {
				grant.Via = ""
			}
			rights.Table = append(rights.Table, grant)
		}
	}
	return rights, nil
}

func (h holding) grants(privileges []string, via string) (grants []access.Grant) {
	for _, holder := range h.holders {
		for _, privilege := range privileges {
			grants = append(grants, access.Grant{Principal: holder.Name, Privilege: privilege, Via: via})
		}
	}
	return grants
}

var (
	// parts spells out the privileges that bear on both a namespace and what is in it, as PolarisAuthorizerImpl.java does.
	parts = map[string][]string{
		"CATALOG_MANAGE_CONTENT": {"CATALOG_MANAGE_METADATA", "TABLE_WRITE_DATA"},
		"CATALOG_MANAGE_METADATA": {
			"NAMESPACE_FULL_METADATA", "TABLE_FULL_METADATA", "VIEW_FULL_METADATA", "TABLE_ATTACH_POLICY", "TABLE_DETACH_POLICY",
		},
		"TABLE_FULL_METADATA":    {"TABLE_CREATE"},
		"TABLE_WRITE_DATA":       {"TABLE_LIST"},
		"TABLE_READ_DATA":        {"TABLE_LIST"},
		"TABLE_WRITE_PROPERTIES": {"TABLE_LIST"},
		"TABLE_READ_PROPERTIES":  {"TABLE_LIST"},
		"VIEW_FULL_METADATA":     {"VIEW_CREATE"},
		"VIEW_WRITE_PROPERTIES":  {"VIEW_LIST"},
		"VIEW_READ_PROPERTIES":   {"VIEW_LIST"},
	}
	// aboutNamespaces are checked on a namespace, whatever their names suggest.
	aboutNamespaces = []string{"TABLE_CREATE", "TABLE_LIST", "VIEW_CREATE", "VIEW_LIST"}
)

func withParts(privilege string) []string {
	all := []string{privilege}
	for _, part := range parts[privilege] {
		all = append(all, withParts(part)...)
	}
	return all
}

// onTable returns what a privilege allows on a table or a view, in privileges that can be granted there.
func onTable(privilege string, view bool) []string {
	prefix := "TABLE_"
	if view {
		prefix = "VIEW_"
	}
	return slices.DeleteFunc(withParts(privilege), func(part string) bool {
		return part != "CATALOG_MANAGE_ACCESS" && (!strings.HasPrefix(part, prefix) || slices.Contains(aboutNamespaces, part))
	})
}

func onNamespace(privilege string) []string {
	return slices.DeleteFunc(withParts(privilege), func(part string) bool {
		return !strings.HasPrefix(part, "NAMESPACE_") && !slices.Contains(aboutNamespaces, part)
	})
}
