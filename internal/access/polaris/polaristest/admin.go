package polaristest

import (
	"slices"
	"strings"
)

// structure are the privileges that TABLE_MANAGE_STRUCTURE gives.
var structure = strings.Fields(`TABLE_ASSIGN_UUID TABLE_UPGRADE_FORMAT_VERSION TABLE_ADD_SCHEMA TABLE_SET_CURRENT_SCHEMA
	TABLE_ADD_PARTITION_SPEC TABLE_ADD_SORT_ORDER TABLE_SET_DEFAULT_SORT_ORDER TABLE_REMOVE_SNAPSHOTS TABLE_REMOVE_SNAPSHOT_REF
	TABLE_SET_LOCATION TABLE_SET_PROPERTIES TABLE_REMOVE_PROPERTIES TABLE_SET_STATISTICS TABLE_REMOVE_STATISTICS
	TABLE_REMOVE_PARTITION_SPECS`)

// The specification's TablePrivilege and ViewPrivilege.
var (
	TablePrivileges = append(strings.Fields(`CATALOG_MANAGE_ACCESS TABLE_DROP TABLE_LIST TABLE_READ_PROPERTIES TABLE_WRITE_PROPERTIES
		TABLE_READ_DATA TABLE_WRITE_DATA TABLE_FULL_METADATA TABLE_ATTACH_POLICY TABLE_DETACH_POLICY TABLE_ADD_SNAPSHOT
		TABLE_SET_SNAPSHOT_REF TABLE_MANAGE_STRUCTURE`), structure...)
	ViewPrivileges = strings.Fields(`CATALOG_MANAGE_ACCESS VIEW_DROP VIEW_LIST VIEW_READ_PROPERTIES VIEW_WRITE_PROPERTIES
		VIEW_FULL_METADATA`)
)

// givenBy returns the privileges of which any one gives this one, as SUPER_PRIVILEGES in PolarisAuthorizerImpl.java has them.
func givenBy(privilege string) []string {
	manage := []string{privilege, "CATALOG_MANAGE_CONTENT", "CATALOG_MANAGE_METADATA"}
	write := slices.Concat(manage, []string{"TABLE_FULL_METADATA", "TABLE_WRITE_DATA", "TABLE_WRITE_PROPERTIES"})
	switch privilege {
	case "CATALOG_MANAGE_ACCESS":
		return []string{privilege}
	case "TABLE_READ_DATA", "TABLE_WRITE_DATA":
		return []string{privilege, "CATALOG_MANAGE_CONTENT", "TABLE_WRITE_DATA"}
	case "TABLE_READ_PROPERTIES":
		return append(write, "TABLE_READ_DATA")
	case "TABLE_WRITE_PROPERTIES", "TABLE_MANAGE_STRUCTURE", "TABLE_ADD_SNAPSHOT", "TABLE_SET_SNAPSHOT_REF":
		return write
	case "TABLE_DROP":
		return append(manage, "TABLE_FULL_METADATA")
	}
	if slices.Contains(structure, privilege) {
		return append(write, "TABLE_MANAGE_STRUCTURE")
	}
	return manage
}

func (m *Management) ensure(name string) *catalogRole {
	if m.roles[name] == nil {
		m.roles[name] = &catalogRole{role: role{Name: name}, grants: map[string]Grant{}, holders: map[string]bool{}}
	}
	return m.roles[name]
}

// Set gives a catalog role a grant or takes it away, as an administrator would. It makes the role if need be.
func (m *Management) Set(catalogRole string, grant Grant, held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if grants := m.ensure(catalogRole).grants; held {
		grants[grant.key()] = grant
	} else {
		delete(grants, grant.key())
	}
}

// Assign gives a principal role a catalog role or takes it away.
func (m *Management) Assign(catalogRole, principalRole string, held bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if holders := m.ensure(catalogRole).holders; held {
		holders[principalRole] = true
	} else {
		delete(holders, principalRole)
	}
}

// Allowed returns the privileges that a principal role has on a table, sorted: all of them, and those by roles that no client made.
func (m *Management) Allowed(principalRole string, namespace []string, table string) (all, byAdministrator []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.roles {
		for _, grant := range r.grants {
			above := grant.Type == "catalog" ||
				grant.Type == "namespace" && slices.Equal(grant.Namespace, namespace[:min(len(grant.Namespace), len(namespace))])
			if !r.holders[principalRole] || !above && (grant.Table != table || !slices.Equal(grant.Namespace, namespace)) {
				continue
			}
			for _, privilege := range TablePrivileges {
				// Listing is checked on the namespace.
				if privilege == "TABLE_LIST" || !slices.Contains(givenBy(privilege), grant.Privilege) {
					continue
				}
				all = append(all, privilege)
				if !r.requested {
					byAdministrator = append(byAdministrator, privilege)
				}
			}
		}
	}
	slices.Sort(all)
	slices.Sort(byAdministrator)
	return slices.Compact(all), slices.Compact(byAdministrator)
}
