package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/keyring"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const drillInfix = "_drill_"

// Clone is a separate table on the files of a recovery point, which its pin keeps.
// All of it follows from the pin, so any process can find it.
type Clone struct {
	Name catalog.Name
	Role string
	// UUID is empty for a restored table that was made by an earlier run.
	UUID string
	Pin  Pin
}

// NewRestored describes the table that a restore makes of a point.
func NewRestored(name catalog.Name, point state.Point) Clone {
	// The pin's name has the version in it, since a table's name is free again once it is renamed.
	pin := Pin{Kind: RestorePin, Label: name.String(), Version: point.Version, Metadata: point.Metadata, Reason: name.String()}
	return Clone{Name: name, Role: metadata.RoleRestored, UUID: uuid.NewString(), Pin: pin}
}

// KeepsStranded reports whether the pin is for a table of stranded commits. One that could not be given
// copies also rests on files of its own commits, which its point does not reach and a later pass may list.
func (p Pin) KeepsStranded() bool {
	return p.Kind == RestorePin && strings.HasPrefix(p.Label, pattern.StrandedNamespace+".")
}

// NewDrilled describes the table that the drill with this id makes of a replica's point.
func NewDrilled(r *Replica, id string) Clone {
	name := r.Name
	name.Table = Segment(name.Table) + drillInfix + id
	clone, _ := r.CloneOf(Pin{Kind: DrillPin, Label: id, Metadata: r.Point.Metadata, Reason: name.String()})
	return clone
}

// CloneOf returns the table that a restore's or a drill's pin is for.
func (r *Replica) CloneOf(pin Pin) (Clone, error) {
	name, err := catalog.ParseName(pin.Reason)
	name.View = r.Name.View
	switch {
	case err != nil:
		return Clone{}, err
	case pin.Kind == RestorePin:
		return Clone{Name: name, Role: metadata.RoleRestored, Pin: pin}, nil
	case !strings.HasSuffix(name.Table, drillInfix+pin.Label):
		return Clone{}, fmt.Errorf("the pin %s names %s, which is not its clone", pin.Name(), name)
	}
	id := uuid.NewSHA1(uuid.NameSpaceOID, []byte(pin.Label)).String()
	return Clone{Name: name, Role: metadata.RoleDrill, UUID: id, Pin: pin}, nil
}

// RegisterClone makes the clone from a version's metadata.
func (d Destination) RegisterClone(ctx context.Context, c Clone, folder string, version Document) (catalog.Pointer, error) {
	content, err := d.withOwnLists(ctx, version, folder)
	if err == nil {
		content, err = Separate(c.Role, c.UUID, folder).Apply(content)
	}
	if err != nil {
		return catalog.Pointer{}, err
	}
	at, err := d.Publish(ctx, c.Name, nil, catalog.Version{Location: FirstFile(folder, c.UUID), Metadata: content})
	if err != nil {
		return at, fmt.Errorf("register %s: %w", c.Name, err)
	}
	return at, nil
}

// withOwnLists copies a version's manifest lists and statistics into a clone's folder, if the catalog wants them there.
func (d Destination) withOwnLists(ctx context.Context, version Document, folder string) ([]byte, error) {
	limits, err := d.Limits(ctx)
	if err != nil || !limits.Confined || version.ViewUUID != "" {
		return version.JSON, err
	}
	copies := map[string]string{}
	add := func(path string) {
		if path != "" {
			copies[path] = uri.Join(folder, "metadata", strconv.Itoa(len(copies))+"-"+Segment(uri.Base(path)))
		}
	}
	for _, snapshot := range version.Snapshots {
		add(snapshot.ManifestList)
	}
	for _, statistics := range slices.Concat(version.Statistics, version.PartitionStats) {
		add(statistics.Path)
	}
	_, err = parallel.Map(ctx, tablesAtOnce, slices.Collect(maps.Keys(copies)), func(ctx context.Context, path string) (int, error) {
		data, err := store.ReadAll(ctx, d.Store, path)
		if current := version.Current(); errors.Is(err, store.ErrNotFound) && (current == nil || current.ManifestList != path) {
			// The clone lacks the history that the recovery point lacks.
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		return len(data), store.Ensure(ctx, d.Store, copies[path], data)
	})
	if err != nil {
		return nil, err
	}
	return rewrite.Metadata(version.JSON, MovedPaths{SamePaths{}, copies}, rewrite.Replica{Location: folder, EncryptionKeys: keyring.Own(version.Table).Entries})
}

// Separate is the edit that makes a version a table of its own. Nothing that is written to it can reach the version's folder.
func Separate(role, uuid, folder string) metadata.Edit {
	properties := map[string]string{metadata.Role: role, metadata.GCEnabled: "false", metadata.Receipts: "", metadata.Point: ""}
	for _, key := range metadata.PathProperties {
		properties[key] = ""
	}
	return metadata.Edit{UUID: uuid, Location: folder, Properties: properties, ForgetLog: true}
}

// FirstFile is a separate table's first metadata file.
func FirstFile(folder, uuid string) string {
	return uri.Join(folder, "metadata", "00000-"+uuid+".metadata.json")
}

// Locate finds a replica's clone under whatever name it has now, or returns nil if it has been dropped.
// If that cannot be proved, it fails.
func (d Destination) Locate(ctx context.Context, r *Replica, c Clone) (*Found, error) {
	isClone, err := r.recogniser(c)
	if err != nil {
		return nil, err
	}
	tables := d.AsSource()
	switch table, err := tables.Find(ctx, c.Name); {
	case err == nil && isClone(table), IsLost(err):
		return &table, nil
	case err != nil && !errors.Is(err, catalog.ErrNotFound):
		return nil, err
	}
	// Another replica in the catalog shows that it is whole only if this one has rightly lost its name.
	whole := r.Pointer != nil
	found, err := tables.Search(ctx, func(table Found) bool {
		whole = whole || r.State == Replaced && table.Properties[metadata.Receipts] != ""
		return isClone(table)
	})
	if found == nil && err == nil && !whole {
		err = errors.New("the catalog lacks the replica too, so it may be the wrong catalog, or one that has lost its tables")
	}
	return found, err
}

// LocatePinned is Locate for the table that a restore's or a drill's pin is for.
func (d Destination) LocatePinned(ctx context.Context, r *Replica, pin Pin) (*Found, error) {
	clone, err := r.CloneOf(pin)
	if err != nil {
		return nil, err
	}
	return d.Locate(ctx, r, clone)
}

// LocateAll is Locate for a clone whose point may be gone. It then cannot be told from the replica's other clones, so it finds them all.
func (d Destination) LocateAll(ctx context.Context, r *Replica, c Clone) (all []Found, _ error) {
	found, err := d.Locate(ctx, r, c)
	if found == nil {
		return nil, err
	}
	if _, known, err := r.Ledger.Point(c.Pin.Metadata); known || c.UUID != "" || err != nil {
		return []Found{*found}, err
	}
	isClone, err := r.recogniser(c)
	if err != nil {
		return nil, err
	}
	_, err = d.AsSource().Search(ctx, func(table Found) bool {
		if isClone(table) {
			all = append(all, table)
		}
		return false
	})
	return all, UnlessDenied(err)
}

// recogniser knows a clone by its UUID, or by the source's version that it goes back to, or failing those by its name or its files.
func (r *Replica) recogniser(c Clone) (func(Found) bool, error) {
	if c.UUID != "" {
		return func(table Found) bool { return table.UUID() == c.UUID }, nil
	}
	point, _, err := r.Ledger.Point(c.Pin.Metadata)
	folder := r.Summary().Origin.Folder
	return func(table Found) bool {
		from := table.Properties[metadata.SourceMetadata]
		switch {
		case table.Properties[metadata.Receipts] != "" || table.Properties[metadata.Role] == metadata.RoleDrill:
			return false
		case from != "" && point.Source.Metadata != "":
			return from == point.Source.Metadata
		case from != "" && r.WasCalled(table.Properties[metadata.Source]):
			// The point has been given up. The clone may have been renamed, and have manifest lists of its own.
			return true
		}
		return table.Name.String() == c.Name.String() ||
			slices.ContainsFunc(table.Snapshots, func(s metadata.Snapshot) bool { return uri.Within(s.ManifestList, folder) })
	}, err
}
