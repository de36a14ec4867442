package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
)

// whyUnlisted says, for each type of catalog, how it comes to leave a table out of a listing with no error.
var whyUnlisted = map[string]string{
	"glue":     "Lake Formation lists only databases and tables on which you have DESCRIBE, and glue.region and glue.id choose the catalog",
	"s3tables": "warehouse chooses the table bucket",
	"rest":     "a server may list only what these credentials may see, and warehouse chooses among its catalogs",
	"hive":     "a metastore with Ranger or Sentry lists only what this user may see",
	"sql":      "name chooses among the catalogs in the database",
	"hadoop":   "warehouse must be the folder that holds the namespaces",
}

// timedCatalog gives each call the timeout, since listing a large catalog takes many.
type timedCatalog struct {
	catalog.Catalog
	exam *exam
}

func (h timedCatalog) Namespaces(ctx context.Context) ([][]string, error) {
	return fetch(ctx, h.exam, h.Catalog.Namespaces)
}

func (h timedCatalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	return fetch(ctx, h.exam, func(ctx context.Context) ([]catalog.Entry, error) { return h.Catalog.List(ctx, namespace) })
}

func (h timedCatalog) Load(ctx context.Context, name catalog.Name) (catalog.Pointer, error) {
	return fetch(ctx, h.exam, func(ctx context.Context) (catalog.Pointer, error) { return h.Catalog.Load(ctx, name) })
}

// listSource also reports whether the catalog gave enough of a listing for tables to be checked.
func (e *exam) listSource(ctx context.Context) (choice selection.Choice, listed bool) {
	const check = "source.catalog"
	choice, err := e.Selector.Choose(ctx, timedCatalog{e.Engine.Source.Catalog, e}, nil)
	selected := english.Plural(len(choice.Tables), "table", "") + " selected"
	unseen := slices.IndexFunc(choice.Problems, func(p selection.Problem) bool { return errors.Is(p.Err, selection.ErrUnseen) })
	switch {
	case err != nil:
		e.note(check, Failed, err.Error(), sourceCatalog.on(err))
	case unseen >= 0:
		problem := choice.Problems[unseen]
		e.note(check, Failed, fmt.Sprintf("%s: %v; %s", problem.Name, problem.Err, selected), sourceCatalog.on(problem.Err))
		return choice, len(choice.Tables) > 0
	case len(choice.Tables) == 0:
		e.note(check, Failed, "it answers, but lists no table that the config selects and can replicate", e.adviceOnNoMatch())
	default:
		e.note(check, OK, selected, "")
	}
	return choice, err == nil
}

func (e *exam) adviceOnNoMatch() string {
	return "correct or remove the entry of tables; if it is right, check source.catalog: " + whyUnlisted[e.Config.Source.Catalog["type"]]
}
