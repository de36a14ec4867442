package polaris

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/catalog"
)

func (s *service) Grant(ctx context.Context, on catalog.Name, grant access.Grant) error {
	catalogName, err := s.server.PolarisCatalog(ctx)
	if err == nil {
		err = s.prepare(ctx, catalogName, grant.Principal)
	}
	if err != nil {
		return access.Refused(err)
	}
	path := rolePath(catalogName, rolePrefix+grant.Principal, "grants")
	return send(ctx, s, http.MethodPut, path, "grant", resourceOf(on, grant.Privilege))
}

func (s *service) Revoke(ctx context.Context, on catalog.Name, grant access.Grant) error {
	catalogName, err := s.server.PolarisCatalog(ctx)
	if err != nil {
		return err
	}
	path := rolePath(catalogName, rolePrefix+grant.Principal, "grants")
	return send(ctx, s, http.MethodPost, path, "grant", resourceOf(on, grant.Privilege))
}

// prepare makes sure that icemirror's catalog role for a principal role exists, and is assigned to that one alone.
func (s *service) prepare(ctx context.Context, catalogName, principal string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready[principal] {
		return nil
	}
	ours, err := s.ensureRole(ctx, catalogName, principal)
	if err != nil {
		return err
	}
	holders, err := get[roles](ctx, s, rolePath(catalogName, ours.Name, "principal-roles"))
	if err != nil {
		return err
	}
	for _, holder := range holders.Roles {
		if holder.Name != principal {
			return fmt.Errorf("the catalog role %s is also assigned to %s, which would get the grant too; take it from that one",
				ours.Name, holder.Name)
		}
	}
	if len(holders.Roles) == 0 {
		err = s.assign(ctx, catalogName, ours, principal)
	}
	s.ready[principal] = err == nil
	return err
}

func (s *service) ensureRole(ctx context.Context, catalogName, principal string) (role, error) {
	wanted := role{Name: rolePrefix + principal, Properties: map[string]string{roleProperty: principal}}
	found, err := get[role](ctx, s, rolePath(catalogName, wanted.Name))
	if errors.Is(err, catalog.ErrNotFound) {
		return wanted, send(ctx, s, http.MethodPost, rolePath(catalogName), "catalogRole", wanted)
	}
	if err == nil && !found.isOursFor(principal) {
		err = fmt.Errorf("someone else has made a catalog role %s, whose name icemirror needs; delete it", wanted.Name)
	}
	return found, err
}

func (s *service) assign(ctx context.Context, catalogName string, ours role, principal string) error {
	held, err := get[resources](ctx, s, rolePath(catalogName, ours.Name, "grants"))
	if err != nil {
		return err
	}
	if len(held.Grants) > 0 {
		return fmt.Errorf("the catalog role %s was taken from %s, and its grants may be out of date; "+
			"delete the role, and icemirror makes it anew", ours.Name, principal)
	}
	path := []string{"principal-roles", principal, "catalog-roles", catalogName}
	err = send(ctx, s, http.MethodPut, path, "catalogRole", role{Name: ours.Name})
	if errors.Is(err, catalog.ErrNotFound) {
		return fmt.Errorf("%w; create the principal role %s, or map it to another in access.principals", err, principal)
	}
	return err
}
