// Package lakeformation reads and makes the grants of a Glue catalog in AWS Lake Formation.
package lakeformation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/awscall"
	"github.com/icemirror/icemirror/internal/catalog/metastore"
)

type service struct {
	client *lakeformation.Client
	sts    *sts.Client
	// getTable is Glue's. Its whole client in a field would link every operation that Glue has.
	getTable func(context.Context, *glue.GetTableInput, ...func(*glue.Options)) (*glue.GetTableOutput, error)
	// id is nil for the catalog of the credentials' own account.
	id *string
}

// Open takes a Glue catalog's properties, and uses its region and login. It makes no request.
func Open(ctx context.Context, props map[string]string) (access.Service, error) {
	config, err := awscall.Config(ctx, props, "glue")
	if err != nil {
		return nil, err
	}
	s := &service{getTable: glue.NewFromConfig(config).GetTable, id: optional(props["glue.id"])}
	if props["glue.endpoint"] != "" {
		config.BaseEndpoint = nil
	}
	s.client = lakeformation.NewFromConfig(config, func(o *lakeformation.Options) {
		o.BaseEndpoint = cmp.Or(optional(props["lakeformation.endpoint"]), o.BaseEndpoint)
	})
	s.sts = sts.NewFromConfig(config, func(o *sts.Options) {
		o.BaseEndpoint = cmp.Or(optional(props["glue.sts-endpoint"]), optional(props["client.sts-endpoint"]), o.BaseEndpoint)
	})
	return s, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (*service) Kind() access.Kind { return access.LakeFormation }

func (s *service) Grant(ctx context.Context, on catalog.Name, grant access.Grant) error {
	resource, err := s.resourceOf(on, grant)
	if err != nil {
		return access.Refused(err)
	}
	input := &lakeformation.GrantPermissionsInput{
		CatalogId: s.id, Resource: resource, Principal: &types.DataLakePrincipal{DataLakePrincipalIdentifier: &grant.Principal},
		Permissions: []types.Permission{types.Permission(grant.Privilege)},
	}
	if grant.GrantOption {
		input.PermissionsWithGrantOption = input.Permissions
	}
	_, err = s.client.GrantPermissions(ctx, input)
	// A conflict may be a retry's answer to an attempt that took effect.
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if answered && response.HTTPStatusCode()/100 == 4 && !errors.Is(err, catalog.ErrConflict) {
		return access.Refused(advise(err))
	}
	return err
}

func (s *service) Revoke(ctx context.Context, on catalog.Name, grant access.Grant) error {
	resource, err := s.resourceOf(on, grant)
	if err != nil {
		return err
	}
	input := &lakeformation.RevokePermissionsInput{
		CatalogId: s.id, Resource: resource, Principal: &types.DataLakePrincipal{DataLakePrincipalIdentifier: &grant.Principal},
		Permissions: []types.Permission{types.Permission(grant.Privilege)},
	}
	if grant.GrantOption {
		input.Permissions, input.PermissionsWithGrantOption = []types.Permission{}, input.Permissions
	}
	_, err = s.client.RevokePermissions(ctx, input)
	return advise(err)
}

func (s *service) resourceOf(name catalog.Name, grant access.Grant) (*types.Resource, error) {
	key, err := metastore.KeyOf(name)
	if len(grant.Columns) == 0 {
		return s.table(key), err
	}
	columns := &types.TableWithColumnsResource{CatalogId: s.id, DatabaseName: &key.Database, Name: &key.Table, ColumnNames: grant.Columns}
	return &types.Resource{TableWithColumns: columns}, err
}

func (s *service) table(key metastore.Key) *types.Resource {
	return &types.Resource{Table: &types.TableResource{CatalogId: s.id, DatabaseName: &key.Database, Name: &key.Table}}
}

func advise(err error) error {
	if errors.Is(err, catalog.ErrDenied) {
		return fmt.Errorf("%w; it takes the policies grants-reader and grants-applier, which docs/reference/rights.md describes", err)
	}
	return err
}

// checkAdministrator returns the catalog's id if the caller sees all grants and tags. Anyone else is shown some, with no error.
func (s *service) checkAdministrator(ctx context.Context) (catalogID string, _ error) {
	caller, err := s.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("ask who the caller is: %w", err)
	}
	out, err := s.client.GetDataLakeSettings(ctx, &lakeformation.GetDataLakeSettingsInput{CatalogId: s.id})
	if err != nil {
		return "", fmt.Errorf("read Lake Formation's settings: %w", advise(err))
	}
	settings := cmp.Or(out.DataLakeSettings, &types.DataLakeSettings{})
	for _, admin := range append(settings.DataLakeAdmins, settings.ReadOnlyAdmins...) {
		if identity(aws.ToString(admin.DataLakePrincipalIdentifier)) == identity(aws.ToString(caller.Arn)) {
			return aws.ToString(cmp.Or(s.id, caller.Account)), nil
		}
	}
	return "", fmt.Errorf("%w: Lake Formation would show %s only some of the grants; make it a data lake administrator, "+
		"which may be read-only where it does not grant", catalog.ErrDenied, aws.ToString(caller.Arn))
}

// identity is the same for a role and its sessions, whose ARN lacks the role's path.
func identity(arn string) string {
	fields := strings.SplitN(arn, ":", 6)
	if len(fields) < 6 {
		return arn
	}
	account, path := fields[4], strings.Split(fields[5], "/")
	if path[0] == "assumed-role" && len(path) > 1 {
		return account + " role " + path[1]
	}
	return account + " " + path[0] + " " + path[len(path)-1]
}
