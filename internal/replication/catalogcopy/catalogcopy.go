// Package catalogcopy carries what a catalog holds around its tables: namespaces, their properties, and
// each table's owner and description. No row depends on these, so a failure here stops no table.
package catalogcopy

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
)

const atOnce = 8

// Copier works between the two catalogs of a config.
type Copier struct {
	Source, Destination catalog.Catalog
	// SourceName tells apart the sources that share a namespace at the destination.
	SourceName string
	Tables     *selection.Selector
	// Back copies from the destination to the source, as a failback does.
	Back   bool
	DryRun bool
}

// Change is what was done, or in a dry run would be, to one namespace or table. It holds no property's value.
type Change struct {
	// Kind is namespace or table, and Name is its name on the side that is written to.
	Kind    string   `json:"kind"`
	Name    string   `json:"name"`
	Created bool     `json:"created,omitempty"`
	Set     []string `json:"set,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Warning says what was not copied, and why.
	Warning string `json:"warning,omitempty"`
}

// Summary is empty if nothing changes.
func (c Change) Summary() string {
	var parts []string
	if c.Created {
		parts = append(parts, "create")
	}
	if len(c.Set) > 0 {
		parts = append(parts, "set "+strings.Join(c.Set, ", "))
	}
	if len(c.Removed) > 0 {
		parts = append(parts, "remove "+strings.Join(c.Removed, ", "))
	}
	return strings.Join(parts, "; ")
}

// oriented puts a thing of the source's and one of the destination's in the order of the copy.
func oriented[T any](c Copier, source, destination T) (from, to T) {
	if c.Back {
		return destination, source
	}
	return source, destination
}

// worthReporting sorts the changes that have something to say. An interrupted copy has no failure to tell of.
func worthReporting(ctx context.Context, changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Summary() == "" && (c.Warning == "" || ctx.Err() != nil) })
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

func nameOf(namespace []string) string {
	last := len(namespace) - 1
	return catalog.Name{Namespace: namespace[:last], Table: namespace[last]}.String()
}

// Log tells of changes to the destination.
func (c Copier) Log(log *slog.Logger, changes []Change) {
	message := "changed the destination's catalog"
	if c.DryRun {
		message = "would change the destination's catalog"
	}
	for _, change := range changes {
		if summary := change.Summary(); summary != "" {
			log.Info(message, change.Kind, change.Name, "change", summary)
		}
		if change.Warning != "" {
			log.Warn("the destination's catalog differs from the source's, and replication goes on",
				change.Kind, change.Name, "cause", change.Warning)
		}
	}
}
