package failback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store/scope"
)

// chooseSourceFolder picks the table's folder at the source. Its name is no other table's, not even a dropped one's.
func (t *table) chooseSourceFolder(ctx context.Context) (string, error) {
	home, name, id := t.sourceSide(), t.replica.Source, t.newTable.id
	if placement, err := home.Place(ctx, name, id); placement.Folder != "" || err != nil {
		return placement.Folder, err
	}
	own := replica.Segment(name.Table) + "-" + replica.ShortID(id)
	if !t.dryRun {
		if namespace, err := home.NamespaceFolder(ctx, name); namespace != "" || err != nil {
			return uri.Join(namespace, own), err
		}
	}
	neighbours := slices.Clone(t.newTable.neighbours)
	slices.SortStableFunc(neighbours, func(a, b *replica.Replica) int {
		return cmp.Or(distance(a.Source, name)-distance(b.Source, name), cmp.Compare(a.Folder(), b.Folder()))
	})
	for _, neighbour := range neighbours {
		parent, found := t.folderBeside(neighbour, name)
		nested := func(other *replica.Replica) bool { return uri.Within(parent, other.Summary().Origin.Location) }
		if found && !slices.ContainsFunc(neighbours, nested) {
			return uri.Join(parent, own), nil
		}
	}
	return "", errors.New("no table of this config shows where the source keeps its files; " +
		"create a table in the same namespace at the source, run `icemirror sync`, and run this again")
}

// distance ranks a name as the same, in the same namespace, or elsewhere.
func distance(a, b catalog.Name) int {
	switch {
	case a.String() == b.String():
		return 0
	case slices.Equal(a.Namespace, b.Namespace):
		return 1
	}
	return 2
}

// folderBeside is the folder for a name's namespace, going by where the source keeps another table.
func (t *table) folderBeside(neighbour *replica.Replica, name catalog.Name) (string, bool) {
	origin := neighbour.Summary().Origin
	location := trimmed(origin.Location)
	// A table's writers choose its location, so it counts only if the table was found there.
	_, actual, err := (scope.Access{ReadFrom: origin.ReadFrom}).Table(neighbour.Homes()...).Locate(location)
	if err != nil || actual != uri.Canonical(location) || strings.Trim(uri.Parse(location).Key, "/") == "" {
		return "", false
	}
	parent, theirs := uri.Dir(location), neighbour.Source.Namespace
	suffix, isNamespace := strings.CutPrefix(uri.Base(parent), strings.Join(theirs, "."))
	if !slices.Equal(theirs, name.Namespace) && isNamespace && (suffix == "" || suffix == ".db") && uri.Parse(parent).Key != "" {
		parent = uri.Join(uri.Dir(parent), replica.Segment(strings.Join(name.Namespace, "."))+suffix)
	}
	return parent, true
}
