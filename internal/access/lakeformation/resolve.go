package lakeformation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

// What ALL stands for.
var (
	allOnTable    = []string{"SELECT", "DESCRIBE", "INSERT", "DELETE", "ALTER", "DROP"}
	allOnDatabase = []string{"DESCRIBE", "CREATE_TABLE", "ALTER", "DROP"}
)

// resolver finds the grants that reach one table.
type resolver struct {
	*listing
	key metastore.Key
	// columns gives the table's, sorted. It asks at most once.
	columns func() ([]string, error)
	rights  access.Rights
}

func (l *listing) On(ctx context.Context, name catalog.Name) (access.Rights, error) {
	key, err := metastore.KeyOf(name)
	if err != nil {
		return access.Rights{}, err
	}
	r := &resolver{listing: l, key: key, columns: sync.OnceValues(func() ([]string, error) { return l.columnsOf(ctx, key) })}
	for _, p := range l.onDatabases[key.Database] {
		r.rights.Namespace = append(r.rights.Namespace, grantsOf(p, allOnDatabase, access.Grant{})...)
	}
	for table, via := range map[string]string{key.Table: "", allTables: "all tables of " + key.Database} {
		for _, p := range l.onTables[metastore.Key{Database: key.Database, Table: table}] {
			if err := r.addNamed(ctx, p, via); err != nil {
				return access.Rights{}, err
			}
		}
	}
	err = r.addTagged(ctx)
	return r.rights, err
}

func (r *resolver) addNamed(ctx context.Context, p permission, via string) (err error) {
	limits := access.Grant{Via: via}
	switch columns, filter := p.Resource.TableWithColumns, p.Resource.DataCellsFilter; {
	case filter != nil:
		if limits.Filter, err = r.describeFilter(ctx, filter); err != nil {
			return err
		}
		// The other permissions on a filter are about the filter itself.
		r.addSelect(p, limits)
		return nil
	case columns != nil && (columns.ColumnWildcard == nil || len(columns.ColumnWildcard.ExcludedColumnNames) > 0):
		limits.Columns, err = r.included(columns)
		if len(limits.Columns) > 0 {
			r.addSelect(p, limits)
		}
		return err
	}
	r.rights.Table = append(r.rights.Table, grantsOf(p, allOnTable, limits)...)
	return nil
}

// addSelect is for a grant on part of a table, which can only be read.
func (r *resolver) addSelect(p permission, limits access.Grant) {
	for _, grant := range grantsOf(p, allOnTable, limits) {
		if grant.Privilege == string(types.PermissionSelect) {
			r.rights.Table = append(r.rights.Table, grant)
		}
	}
}

// included turns "all but" into a list, so that a column which the source adds or renames is closed until its grants are read again.
func (r *resolver) included(columns *types.TableWithColumnsResource) ([]string, error) {
	if columns.ColumnWildcard == nil {
		return sortedLower(columns.ColumnNames), nil
	}
	all, err := r.columns()
	excluded := sortedLower(columns.ColumnWildcard.ExcludedColumnNames)
	return slices.DeleteFunc(slices.Clone(all), func(column string) bool { return slices.Contains(excluded, column) }), err
}

func sortedLower(columns []string) (lower []string) {
	for _, column := range columns {
		lower = append(lower, strings.ToLower(column))
	}
	slices.Sort(lower)
	return slices.Compact(lower)
}

func (l *listing) columnsOf(ctx context.Context, key metastore.Key) (names []string, _ error) {
	out, err := l.getTable(ctx, &glue.GetTableInput{CatalogId: l.id, DatabaseName: &key.Database, Name: &key.Table})
	if err != nil {
		return nil, fmt.Errorf("read the table's columns: %w", err)
	}
	if out.Table == nil || out.Table.StorageDescriptor == nil {
		return nil, nil
	}
	for _, column := range out.Table.StorageDescriptor.Columns {
		// Iceberg lists the columns of earlier schemas too.
		if column.Parameters["iceberg.field.current"] != "false" {
			names = append(names, aws.ToString(column.Name))
		}
	}
	return sortedLower(names), nil
}

// describeFilter leaves out the filter's name, which says nothing of what it shows.
func (r *resolver) describeFilter(ctx context.Context, named *types.DataCellsFilterResource) (string, error) {
	out, err := r.client.GetDataCellsFilter(ctx, &lakeformation.GetDataCellsFilterInput{
		TableCatalogId: &r.catalogID, DatabaseName: named.DatabaseName, TableName: named.TableName, Name: named.Name,
	})
	if err != nil || out.DataCellsFilter == nil {
		//nolint:errorlint // A wrapped ErrNotFound would say that the table is missing.
		return "", fmt.Errorf("read the data filter %s: %v", aws.ToString(named.Name), advise(err))
	}
	filter := out.DataCellsFilter
	rows, columns := "all rows", "all columns"
	if filter.RowFilter != nil && filter.RowFilter.FilterExpression != nil {
		rows = "rows where " + *filter.RowFilter.FilterExpression
	}
	if filter.ColumnWildcard == nil {
		columns = fmt.Sprintf("the columns %q", sortedLower(filter.ColumnNames))
	} else if excluded := filter.ColumnWildcard.ExcludedColumnNames; len(excluded) > 0 {
		columns += fmt.Sprintf(" but %q", sortedLower(excluded))
	}
	return rows + "; " + columns, nil
}

// grantsOf gives a grant for each permission and each grant option, with the limits and the permission's own condition.
func grantsOf(p permission, all []string, limits access.Grant) (grants []access.Grant) {
	limits.Principal = aws.ToString(p.Principal.DataLakePrincipalIdentifier)
	if p.Condition != nil && aws.ToString(p.Condition.Expression) != "" {
		limits.Filter = strings.TrimPrefix(limits.Filter+"; if "+*p.Condition.Expression, "; ")
	}
	add := func(permissions []types.Permission, option bool) {
		for _, permission := range permissions {
			privileges := []string{string(permission)}
			if permission == types.PermissionAll {
				privileges = all
			}
			for _, privilege := range privileges {
				grant := limits
				grant.Privilege, grant.GrantOption = privilege, option
				grants = append(grants, grant)
			}
		}
	}
	add(p.Permissions, false)
	add(p.PermissionsWithGrantOption, true)
	return grants
}
