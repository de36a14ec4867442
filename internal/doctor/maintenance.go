package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/parallel"
)

const maintenanceCheck = "destination.maintenance"

// checkMaintenance looks at the jobs by which Glue and S3 Tables commit to tables, and delete their files.
func (e *exam) checkMaintenance(ctx context.Context, tables []selection.Table) {
	destination := e.Engine.Destination
	maintainer, ok := destination.Catalog.(catalog.Maintainer)
	if !ok || len(tables) == 0 {
		return
	}
	var mu sync.Mutex
	var unread error
	var enrolled []string
	sound := true
	parallel.Each(tablesAtOnce, tables, func(table selection.Table) {
		name := table.Destination
		if name.View {
			return
		}
		jobs, err := fetch(ctx, e, func(ctx context.Context) (catalog.Jobs, error) { return maintainer.Jobs(ctx, name) })
		role, roleErr := fetch(ctx, e, func(ctx context.Context) (string, error) {
			found, err := destination.AsSource().Find(ctx, name)
			if err != nil {
				return "", err
			}
			return found.Properties[metadata.Role], nil
		})
		mu.Lock()
		defer mu.Unlock()
		if err != nil && !errors.Is(err, catalog.ErrUnsupported) {
			unread = err
		}
		if errors.Is(roleErr, catalog.ErrNotFound) || errors.Is(roleErr, catalog.ErrHidden) {
			enrolled = jobs.On
		} else if detail, fix := wrongMaintenance(role, jobs); detail != "" {
			sound = false
			e.add(Finding{Check: maintenanceCheck, Status: Warning, Table: table.Source.String(), Detail: detail, Fix: fix})
		}
	})
	switch {
	case unread != nil:
		e.note(maintenanceCheck, Warning, unread.Error(), destinationCatalog("reading and changing the tables' maintenance").on(unread))
	case sound && len(enrolled) > 0:
		e.note(maintenanceCheck, OK, "a new table gets "+strings.Join(enrolled, ", ")+", which a sync turns off, or else it says so", "")
	case sound:
		e.note(maintenanceCheck, OK, "the service runs no job on a replica", "")
	}
	e.checkRemoval(ctx)
}

func wrongMaintenance(role string, jobs catalog.Jobs) (detail, fix string) {
	switch {
	case role == metadata.RoleReplica && len(jobs.On) > 0:
		return fmt.Sprintf("the service runs %s on the replica, and so may commit to it or delete its files", strings.Join(jobs.On, ", ")),
			fmt.Sprintf("turn that off with `%s`; a sync that has the rights does so at the table's next commit", jobs.Command)
	case role == metadata.RolePrimary && len(jobs.Paused) > 0:
		return "it is promoted, and still without " + strings.Join(jobs.Paused, ", "), fmt.Sprintf("turn that on with `%s`", jobs.Command)
	}
	return "", ""
}

func (e *exam) checkRemoval(ctx context.Context) {
	const check = "destination.file-removal"
	if !e.Engine.Destination.Managed() {
		return
	}
	removal, _ := fetch(ctx, e, func(ctx context.Context) (string, error) { return e.Engine.Destination.AutomaticRemoval(ctx), nil })
	if removal == "" {
		e.note(check, OK, "the service removes no file, so recovery points last, and retired files stay", "")
		return
	}
	e.note(check, Warning, "earlier recovery points can go inside retain, pinned or not, and `restore --as` is refused", removal)
}
