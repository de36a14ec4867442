package failback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store/observe"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

// asPrimary is the following old primary's metadata without what makes it a replica.
func asPrimary(old replica.Document, limits catalog.Limits) ([]byte, error) {
	properties := old.WithoutOurs()
	for key, own := range old.PutBack() {
		if !slices.Contains(limits.RefusedProperties, key) {
			properties[key] = own
		}
	}
	properties[metadata.GCEnabled] = old.Properties[metadata.SourceGC]
	for key, value := range old.Properties {
		if original, kept := strings.CutPrefix(key, replica.Upstream); kept {
			properties[original] = value
		}
	}
	return metadata.Edit{Properties: properties}.Apply(old.JSON)
}

// home opens the source for writing. The promoted table's writers choose its paths, so a write is
// refused unless it is in one of the given folders, or where replication may read the old primary's files.
func (t *table) home(folders ...string) (replica.Destination, error) {
	source := t.op.Source
	homes := slices.Concat(t.replica.Homes(), folders)
	files, err := t.op.WriteSource(slices.Concat(homes, source.Allow)...)
	if err != nil {
		return replica.Destination{}, err
	}
	within := scope.Access{Allow: source.Allow}.Table(homes...)
	guarded := observe.Intercept(files, func(call observe.Call, proceed func() error) error {
		if call.Op == observe.Put || call.Op == observe.Begin || call.Op == observe.Copy {
			if err := checkWithin(within, call.Path); err != nil {
				return err
			}
		}
		return proceed()
	})
	home := replica.Destination{Catalog: source.Catalog, Store: guarded, AtSource: true, Keys: source.Keys}
	t.expectSourceFolders(home)
	return home, nil
}

func checkWithin(oldPrimary *scope.Table, path string) error {
	if _, _, err := oldPrimary.Locate(path); err != nil {
		// Not wrapped: a plan would take it for a refusal to read, collect it and go on.
		return fmt.Errorf("failback would write outside the old primary: %s", err.Error())
	}
	return nil
}

// promotedFolder is the replica's, except for a new table that cannot stay where it was created.
func (t *table) promotedFolder() string {
	r := t.replica
	if replica.IsNew(r.Summary()) && r.IsPrimary() {
		return trimmed(r.Document.Location)
	}
	return r.Summary().Origin.Folder
}

// homeOrigin is how the promoted table maps to the old primary's folder.
func (t *table) homeOrigin() (*state.Origin, error) {
	out, origin := t.replica.Summary().Origin, t.replica.Back.Summary().Origin
	if origin == nil {
		origin = &state.Origin{
			UUID: out.UUID, Source: t.replica.Name.String(), Folder: trimmed(out.Location), Location: t.promotedFolder(),
		}
		if t.old != nil {
			origin.Folder = trimmed(t.old.Location)
		}
	}
	for _, readFrom := range []map[string]string{out.ReadFrom, t.op.Source.ReadFrom} {
		if actual := rewrite.Resolve(origin.Folder, readFrom); actual != uri.Canonical(origin.Folder) {
			return nil, fmt.Errorf("the source's %s was read from %s, a copy that no engine writes to; "+
				"replicate to a new home with a config of its own", origin.Folder, actual)
		}
	}
	return origin, nil
}

// sourceProperties leaves Nessie's properties behind, and keeps what the old primary must
// get back at the end if it is another config's promoted replica.
func (t *table) sourceProperties() map[string]string {
	properties := map[string]string{}
	for key := range t.replica.Document.Properties {
		if t.replica.Document.FromNessie() && strings.HasPrefix(key, metadata.NessiePrefix) {
			properties[key] = ""
		}
	}
	if t.old == nil {
		return properties
	}
	// What a failback has put on it is not its own, even if someone has since made it a primary by hand.
	followed := replica.IsWayBack(t.old.Properties[metadata.Receipts])
	for key := range t.old.WithoutOurs() {
		if !followed {
			properties[replica.Upstream+key] = t.old.Properties[key]
		} else if strings.HasPrefix(key, replica.Upstream) {
			properties[key] = t.old.Properties[key]
		}
	}
	return properties
}

// sourceSide is the source for reading, and for calls to its catalog. It writes no file: home does.
func (t *table) sourceSide() replica.Destination {
	source := t.op.Source
	return replica.Destination{Catalog: source.Catalog, Store: source.AccessTo(t.replica.Source).Store, AtSource: true, Keys: source.Keys}
}

// expectSourceFolders names the folders for which the source's catalog may vend credentials in the old primary's name.
func (t *table) expectSourceFolders(home replica.Destination) {
	if t.old == nil {
		if origin, err := t.homeOrigin(); err == nil {
			home.Expect(t.replica.Source, origin.Folder)
		}
		return
	}
	home.Expect(t.old.Name, t.old.Location)
	for _, key := range metadata.PathProperties {
		home.Expect(t.old.Name, t.old.Properties[key])
	}
}
