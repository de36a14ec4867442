// Package polaris reads and makes grants through Apache Polaris's management API.
//
// A principal is a principal role. What icemirror grants to one goes into a catalog role that is made for it alone.
package polaris

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
)

const (
	// rolePrefix and a principal role's name make the name of icemirror's catalog role for it.
	rolePrefix = "icemirror_"
	// roleProperty marks such a role, and holds the principal role's name.
	roleProperty = "icemirror.principal-role"
)

// Server is a REST catalog that may be Polaris. Package rest says what its methods do.
type Server interface {
	PolarisCatalog(ctx context.Context) (string, error)
	Manage(ctx context.Context, method string, path []string, body []byte) (answer []byte, refused bool, err error)
}

type service struct {
	server Server

	// mu guards ready, and lets one goroutine at a time prepare a role.
	mu sync.Mutex
	// ready has the principal roles whose catalog role was found fit for grants since the last listing.
	ready map[string]bool
}

// New makes no request.
func New(server Server) access.Service { return &service{server: server, ready: map[string]bool{}} }

func (*service) Kind() access.Kind { return access.Polaris }

type role struct {
	Name       string            `json:"name"`
	Properties map[string]string `json:"properties,omitempty"`
}

type roles struct{ Roles []role }

// isOursFor reports whether icemirror made the catalog role for this principal role.
func (r role) isOursFor(principal string) bool {
	return r.Name == rolePrefix+principal && r.Properties[roleProperty] == principal
}

// resource is the specification's GrantResource.
type resource struct {
	Type      string   `json:"type"`
	Namespace []string `json:"namespace,omitempty"`
	Table     string   `json:"tableName,omitempty"`
	View      string   `json:"viewName,omitempty"`
	Privilege string   `json:"privilege"`
}

type resources struct{ Grants []resource }

func resourceOf(name catalog.Name, privilege string) resource {
	if name.View {
		return resource{Type: "view", Namespace: name.Namespace, View: name.Table, Privilege: privilege}
	}
	return resource{Type: "table", Namespace: name.Namespace, Table: name.Table, Privilege: privilege}
}

func rolePath(catalogName string, rest ...string) []string {
	return append([]string{"catalogs", catalogName, "catalog-roles"}, rest...)
}

func (s *service) call(ctx context.Context, method string, path []string, body []byte) ([]byte, error) {
	answer, refused, err := s.server.Manage(ctx, method, path, body)
	if errors.Is(err, catalog.ErrDenied) {
		err = fmt.Errorf("%w; managing grants takes CATALOG_MANAGE_ACCESS on the catalog", err)
	}
	if refused {
		err = access.Refused(err)
	}
	return answer, err
}

func get[T any](ctx context.Context, s *service, path []string) (value T, _ error) {
	answer, err := s.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("the reply is not that of Polaris's management API: %w", err)
	}
	return value, nil
}

// send writes a request whose body has one field, as all of this API's do.
func send[T any](ctx context.Context, s *service, method string, path []string, field string, value T) error {
	body, err := json.Marshal(map[string]T{field: value})
	if err == nil {
		_, err = s.call(ctx, method, path, body)
	}
	return err
}
