// Package lakeformationtest is a fake of Lake Formation's grants, written from its
// API reference. It has what moto lacks: filters, pages and faults. It enforces no grant.
package lakeformationtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"github.com/icemirror/icemirror/internal/catalog/catalogtest"
)

// Account owns the catalog.
const Account = "123456789012"

// The caller is a session of a role, whose ARN leaves out the role's path.
const (
	callerRole    = "arn:aws:iam::" + Account + ":role/jobs/icemirror"
	callerSession = "arn:aws:sts::" + Account + ":assumed-role/icemirror/session"
)

// Grant is one permission of one principal or, with Option, the right to grant it.
type Grant struct {
	Principal  string
	On         types.Resource
	Permission types.Permission
	Option     bool
	// Condition is an expression on the caller's attributes.
	Condition string
}

func (g Grant) key() string {
	text, _ := json.Marshal(g)
	return string(text)
}

type held struct {
	Grant
	// requested says that a client made it, and not the test.
	requested bool
}

// Fault is what becomes of a request.
type Fault int

// The faults.
const (
	None Fault = iota
	Denied
	// LostReply carries the request out, and answers with a server error.
	LostReply
	// NoAdministrator takes the caller off the list of administrators, and shows it no grant.
	NoAdministrator
)

// Server also answers STS's GetCallerIdentity.
type Server struct {
	// Properties, added to a Glue catalog's, lead here.
	Properties map[string]string

	mu      sync.Mutex
	grants  map[string]held
	tags    map[Tagged]map[string]string
	filters map[string]string
	fault   func(write bool) Fault
}

// Tagged is a database, a table of it, or a column of that.
type Tagged struct{ Database, Table, Column string }

type request struct {
	Principal                               types.DataLakePrincipal
	Resource                                types.Resource
	Permissions, PermissionsWithGrantOption []types.Permission
	NextToken, Name                         string
}

// Start serves no grants until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{grants: map[string]held{}, tags: map[Tagged]map[string]string{}, filters: map[string]string{}}
	listening := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(listening.Close)
	s.Properties = map[string]string{"lakeformation.endpoint": listening.URL, "glue.sts-endpoint": listening.URL}
	return s
}

// Fail has each request meet the fault that choose gives. Nil ends that.
func (s *Server) Fail(choose func(write bool) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = choose
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/" {
		fmt.Fprintf(w, "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>%s</Arn><Account>%s</Account>"+
			"</GetCallerIdentityResult></GetCallerIdentityResponse>", callerSession, Account)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	action, fault := r.URL.Path[1:], None
	if s.fault != nil {
		fault = s.fault(action == "GrantPermissions" || action == "RevokePermissions")
	}
	var in request
	switch err := json.NewDecoder(r.Body).Decode(&in); {
	case err != nil:
		refuse(w, http.StatusBadRequest, "InvalidInputException", err.Error())
	case fault == Denied:
		refuse(w, http.StatusForbidden, "AccessDeniedException", "User is not authorized to perform: lakeformation:"+action)
	case fault == LostReply:
		s.call(httptest.NewRecorder(), action, in, true)
		refuse(w, http.StatusInternalServerError, "InternalServiceException", "lost")
	default:
		s.call(w, action, in, fault != NoAdministrator)
	}
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	catalogtest.Reply(w, "", &catalogtest.Fault{Status: status, Code: code, Message: message})
}

func (s *Server) call(w http.ResponseWriter, action string, in request, administrator bool) {
	switch action {
	case "GetDataLakeSettings":
		settings := &types.DataLakeSettings{}
		if administrator {
			settings.DataLakeAdmins = []types.DataLakePrincipal{{DataLakePrincipalIdentifier: aws.String(callerRole)}}
		}
		catalogtest.Reply(w, lakeformation.GetDataLakeSettingsOutput{DataLakeSettings: settings}, nil)
	case "ListPermissions":
		var out lakeformation.ListPermissionsOutput
		if administrator {
			out = s.list(in.NextToken)
		}
		catalogtest.Reply(w, out, nil)
	case "GetResourceLFTags":
		catalogtest.Reply(w, s.tagsOn(in.Resource), nil)
	case "GetDataCellsFilter":
		filter := &types.DataCellsFilter{
			RowFilter: &types.RowFilter{FilterExpression: aws.String(s.filters[in.Name])}, ColumnWildcard: &types.ColumnWildcard{},
		}
		catalogtest.Reply(w, lakeformation.GetDataCellsFilterOutput{DataCellsFilter: filter}, nil)
	case "GrantPermissions", "RevokePermissions":
		s.change(w, in, action == "GrantPermissions")
	default:
		refuse(w, http.StatusBadRequest, "UnknownOperationException", action)
	}
}

func (s *Server) list(token string) (out lakeformation.ListPermissionsOutput) {
	keys, next := catalogtest.Page(s.grants, token)
	if next != "" {
		out.NextToken = &next
	}
	for _, key := range keys {
		grant := s.grants[key]
		p := types.PrincipalResourcePermissions{
			Principal: &types.DataLakePrincipal{DataLakePrincipalIdentifier: &grant.Principal},
			Resource:  &grant.On, Permissions: []types.Permission{grant.Permission},
		}
		if grant.Option {
			p.PermissionsWithGrantOption = p.Permissions
		}
		if grant.Condition != "" {
			p.Condition = &types.Condition{Expression: &grant.Condition}
		}
		// SELECT on a whole table is listed as one on all its columns.
		if table := grant.On.Table; table != nil && table.Name != nil && grant.Permission == types.PermissionSelect {
			p.Resource = &types.Resource{TableWithColumns: &types.TableWithColumnsResource{
				CatalogId: aws.String(Account), DatabaseName: table.DatabaseName, Name: table.Name, ColumnWildcard: &types.ColumnWildcard{},
			}}
		}
		out.PrincipalResourcePermissions = append(out.PrincipalResourcePermissions, p)
	}
	return out
}

func (s *Server) change(w http.ResponseWriter, in request, granting bool) {
	notSelect := func(p types.Permission) bool { return p != types.PermissionSelect }
	if in.Resource.TableWithColumns != nil && slices.ContainsFunc(in.Permissions, notSelect) {
		refuse(w, http.StatusBadRequest, "InvalidInputException", "Permissions modification is invalid.")
		return
	}
	for option, permissions := range map[bool][]types.Permission{false: in.Permissions, true: in.PermissionsWithGrantOption} {
		for _, permission := range permissions {
			principal := aws.ToString(in.Principal.DataLakePrincipalIdentifier)
			grant := Grant{Principal: principal, On: in.Resource, Permission: permission, Option: option}
			s.set(held{grant, true}, granting)
		}
	}
	catalogtest.Reply(w, struct{}{}, nil)
}

// set keeps a grant option from outliving its permission, or being without it.
func (s *Server) set(grant held, holds bool) {
	permission, option := grant, grant
	permission.Option, option.Option = false, true
	if !holds {
		delete(s.grants, grant.key())
		delete(s.grants, option.key())
		return
	}
	for _, one := range []held{permission, grant} {
		if _, exists := s.grants[one.key()]; !exists {
			s.grants[one.key()] = one
		}
	}
}

func (s *Server) tagsOn(resource types.Resource) (out lakeformation.GetResourceLFTagsOutput) {
	pairs := func(of Tagged) (all []types.LFTagPair) {
		for key, value := range s.tags[of] {
			all = append(all, types.LFTagPair{TagKey: &key, TagValues: []string{value}})
		}
		return all
	}
	if resource.Database != nil {
		out.LFTagOnDatabase = pairs(Tagged{Database: *resource.Database.Name})
		return out
	}
	table := Tagged{Database: *resource.Table.DatabaseName, Table: *resource.Table.Name}
	out.LFTagsOnTable = pairs(table)
	for of := range s.tags {
		if of.Database == table.Database && of.Table == table.Table && of.Column != "" {
			out.LFTagsOnColumns = append(out.LFTagsOnColumns, types.ColumnLFTag{Name: &of.Column, LFTags: pairs(of)})
		}
	}
	return out
}
