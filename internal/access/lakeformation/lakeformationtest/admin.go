package lakeformationtest

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
)

// Table is a whole table or, with no name, all of a database's.
func Table(database, name string) types.Resource {
	if name == "" {
		return types.Resource{Table: &types.TableResource{DatabaseName: &database, TableWildcard: &types.TableWildcard{}}}
	}
	return types.Resource{Table: &types.TableResource{DatabaseName: &database, Name: &name}}
}

// Columns are some of a table's.
func Columns(database, table string, names ...string) types.Resource {
	return types.Resource{TableWithColumns: &types.TableWithColumnsResource{DatabaseName: &database, Name: &table, ColumnNames: names}}
}

// AllBut are a table's other columns.
func AllBut(database, table string, names ...string) types.Resource {
	resource := Columns(database, table)
	resource.TableWithColumns.ColumnWildcard = &types.ColumnWildcard{ExcludedColumnNames: names}
	return resource
}

// WithTag are the tables and columns that have an LF-tag.
func WithTag(key, value string) types.Resource {
	return types.Resource{LFTagPolicy: &types.LFTagPolicyResource{
		ResourceType: types.ResourceTypeTable, Expression: []types.LFTag{{TagKey: &key, TagValues: []string{value}}},
	}}
}

// Rows makes a data filter, and returns it.
func (s *Server) Rows(database, table, expression string) types.Resource {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := table + " " + expression
	s.filters[name] = expression
	return types.Resource{DataCellsFilter: &types.DataCellsFilterResource{DatabaseName: &database, TableName: &table, Name: &name}}
}

// Set makes or revokes a grant, as an administrator would.
func (s *Server) Set(grant Grant, holds bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.set(held{Grant: grant}, holds)
}

// Tag sets an LF-tag.
func (s *Server) Tag(on Tagged, key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tags[on] == nil {
		s.tags[on] = map[string]string{}
	}
	s.tags[on][key] = value
}

// Allowed returns what a principal may do with a table that has these columns, sorted: all of it, and what no client granted.
// Each is a permission, or SELECT and a column. "grant " goes before a grant option, and " limited" after a filter or a condition.
func (s *Server) Allowed(principal, database, table string, columns []string) (all, byAdministrator []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, grant := range s.grants {
		if grant.Principal != principal {
			continue
		}
		reached := slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
			return !s.reaches(grant.On, Tagged{database, table, column})
		})
		whole := len(reached) == len(columns) && s.reaches(grant.On, Tagged{Database: database, Table: table})
		abilities := grant.abilities(reached, whole)
		all = append(all, abilities...)
		if !grant.requested {
			byAdministrator = append(byAdministrator, abilities...)
		}
	}
	slices.Sort(all)
	slices.Sort(byAdministrator)
	return slices.Compact(all), slices.Compact(byAdministrator)
}

// abilities follow the permissions reference: ALL is every permission, any one gives DESCRIBE, and part of a table can only be read.
func (g Grant) abilities(columns []string, whole bool) (abilities []string) {
	has := func(permission string) bool {
		return string(g.Permission) == permission || g.Permission == types.PermissionAll
	}
	for _, column := range columns {
		if has("SELECT") {
			abilities = append(abilities, "SELECT "+column)
		}
	}
	for _, permission := range []string{"INSERT", "DELETE", "ALTER", "DROP", "DESCRIBE"} {
		if whole && has(permission) {
			abilities = append(abilities, permission)
		}
	}
	if len(abilities) > 0 && !g.Option {
		abilities = append(abilities, "DESCRIBE")
	}
	for i := range abilities {
		if g.Option {
			abilities[i] = "grant " + abilities[i]
		}
		if g.On.DataCellsFilter != nil || g.Condition != "" {
			abilities[i] += " limited"
		}
	}
	return abilities
}

// reaches takes a column's LF-tag from the column, or else from its table, or else from its database.
func (s *Server) reaches(on types.Resource, target Tagged) bool {
	is := func(database, table *string) bool {
		return aws.ToString(database) == target.Database && (table == nil || *table == target.Table)
	}
	switch some := on.TableWithColumns; {
	case on.Table != nil:
		return is(on.Table.DatabaseName, on.Table.Name)
	case on.DataCellsFilter != nil:
		return is(on.DataCellsFilter.DatabaseName, on.DataCellsFilter.TableName) && target.Column != ""
	case some != nil && some.ColumnWildcard != nil:
		return is(some.DatabaseName, some.Name) && !slices.Contains(some.ColumnWildcard.ExcludedColumnNames, target.Column)
	case some != nil:
		return is(some.DatabaseName, some.Name) && slices.Contains(some.ColumnNames, target.Column)
	case on.LFTagPolicy != nil:
		wanted := on.LFTagPolicy.Expression[0]
		table, database := Tagged{Database: target.Database, Table: target.Table}, Tagged{Database: target.Database}
		key := *wanted.TagKey
		return slices.Contains(wanted.TagValues, cmp.Or(s.tags[target][key], s.tags[table][key], s.tags[database][key]))
	}
	return false
}
