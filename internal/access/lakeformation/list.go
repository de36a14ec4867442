package lakeformation

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

// allTables is the name under which a listing shows a grant on every table of a database. Real names are in lower case.
const allTables = "ALL_TABLES"

type permission = types.PrincipalResourcePermissions

// listing has a catalog's grants by what they are on.
type listing struct {
	*service
	catalogID string
	onTables  map[metastore.Key][]permission
	// onDatabases are by name.
	onDatabases map[string][]permission
	// onTags have their expressions filled in.
	onTags []permission
	// databaseTags holds, by name, a func() (tags, error) that asks once.
	databaseTags sync.Map
}

func (s *service) List(ctx context.Context) (access.Listing, error) {
	catalogID, err := s.checkAdministrator(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{service: s, catalogID: catalogID, onTables: map[metastore.Key][]permission{}, onDatabases: map[string][]permission{}}
	pages := lakeformation.NewListPermissionsPaginator(s.client, &lakeformation.ListPermissionsInput{CatalogId: s.id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list Lake Formation's grants: %w", advise(err))
		}
		for _, p := range page.PrincipalResourcePermissions {
			if p.Principal != nil && p.Resource != nil {
				l.add(p)
			}
		}
	}
	return l, l.fillExpressions(ctx)
}

// add leaves out grants on another catalog's tables, which may have the same names.
func (l *listing) add(p permission) {
	onTable := func(catalogID, database, table *string) {
		if l.isOurs(catalogID) {
			key := metastore.Key{Database: strings.ToLower(aws.ToString(database)), Table: aws.ToString(table)}
			if key.Table != allTables {
				key.Table = strings.ToLower(key.Table)
			}
			l.onTables[key] = append(l.onTables[key], p)
		}
	}
	switch r := p.Resource; {
	case r.Table != nil && r.Table.TableWildcard != nil:
		onTable(r.Table.CatalogId, r.Table.DatabaseName, aws.String(allTables))
	case r.Table != nil:
		onTable(r.Table.CatalogId, r.Table.DatabaseName, r.Table.Name)
	case r.TableWithColumns != nil:
		onTable(r.TableWithColumns.CatalogId, r.TableWithColumns.DatabaseName, r.TableWithColumns.Name)
	case r.DataCellsFilter != nil:
		onTable(r.DataCellsFilter.TableCatalogId, r.DataCellsFilter.DatabaseName, r.DataCellsFilter.TableName)
	case r.Database != nil && l.isOurs(r.Database.CatalogId):
		name := strings.ToLower(aws.ToString(r.Database.Name))
		l.onDatabases[name] = append(l.onDatabases[name], p)
	case r.LFTagPolicy != nil && l.isOurs(r.LFTagPolicy.CatalogId):
		l.onTags = append(l.onTags, p)
	}
}

func (l *listing) isOurs(catalogID *string) bool {
	return catalogID == nil || *catalogID == l.catalogID
}

func (l *listing) fillExpressions(ctx context.Context) error {
	known := map[string][]types.LFTag{}
	for _, p := range l.onTags {
		policy := p.Resource.LFTagPolicy
		name := aws.ToString(policy.ExpressionName)
		if name == "" {
			continue
		}
		if known[name] == nil {
			out, err := l.client.GetLFTagExpression(ctx, &lakeformation.GetLFTagExpressionInput{CatalogId: l.id, Name: &name})
			if err != nil {
				//nolint:errorlint // A wrapped ErrNotFound would say that the table is missing.
				return fmt.Errorf("read the LF-tag expression %s: %v", name, advise(err))
			}
			known[name] = out.Expression
		}
		policy.Expression = known[name]
	}
	return nil
}
