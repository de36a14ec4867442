// Package replica says what a replica is: whose it is, the states that it goes
// through, its recovery points, pins and cuts, and how its pointer moves.
//
// Every command works through it. It copies nothing and deletes nothing.
package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store/scope"
	"github.com/icemirror/icemirror/state"
)

// Replica is one replica as it was last inspected.
type Replica struct {
	// Ledger has been refreshed, unless Err says that it could not be. It is empty in the state NoReplica.
	*ledger.Ledger
	// Source and Name are its last names at the source and at the destination.
	Source, Name catalog.Name
	// Owned says that the config replicates Source to Name. If not, Settings are the config's defaults.
	Owned    bool
	Settings config.Settings

	State State
	// Err is why the replica could not be read. For one that is retired, that is its Refusal.
	Err error
	// Pointer is what the catalog holds under Name, if anything, and Document the file there, until Forget.
	Pointer  *catalog.Pointer
	Document Document
	// AtPoint says that Pointer stands for a version that icemirror published. Point is
	// then that version, and otherwise the last that was published, if any.
	AtPoint bool
	Point   *state.Point
	// Occupied says, in the state NoReplica, that a table which is no replica has the name.
	Occupied bool
	// Back holds the receipts of the way back from the present promotion, if there is one.
	Back *ledger.Ledger

	// outline is what Forget has kept of Document, and metadataSize is that one's size.
	outline      Document
	metadataSize int64
	// registrations are all the names that it was ever about to be given.
	registrations []ledger.Registration
	// rivals are the other replicas that were ever about to be given one of them.
	rivals []ledger.Registration
}

// InCatalog reports whether the table under the replica's name is this replica, with or without others' commits.
func (r *Replica) InCatalog() bool {
	return r.Pointer != nil && r.known().Table != nil && r.known().Properties[metadata.Receipts] == r.Folder()
}

// IsPrimary reports whether the catalog's table is this replica, as a primary.
func (r *Replica) IsPrimary() bool {
	return r.InCatalog() && r.known().Properties[metadata.Role] == metadata.RolePrimary
}

// IsPartialFromNessie reports whether the catalog's table lacks history because its source is a Nessie catalog.
func (r *Replica) IsPartialFromNessie() bool {
	return r.AtPoint && r.known().FromNessie() && r.known().Properties[metadata.History] == metadata.HistoryPartial
}

// Base returns the recovery point that the catalog's table is or was made from: others' commits inherit its name.
func (r *Replica) Base() (state.Point, bool) {
	if !r.InCatalog() {
		return state.Point{}, false
	}
	point, found, _ := r.Ledger.Point(r.known().Properties[metadata.Point])
	return point, found
}

// Version is Base or, if that has been pruned, the last published version.
func (r *Replica) Version() (state.Point, error) {
	if base, found := r.Base(); found {
		return base, nil
	}
	if r.Point == nil {
		return state.Point{}, errors.New("its receipts record no published version")
	}
	return *r.Point, nil
}

// CheckNameFree refuses a promoted table whose name another table has.
func (r *Replica) CheckNameFree() error {
	if r.Pointer == nil || r.Err != nil || r.InCatalog() {
		return nil
	}
	return fmt.Errorf("another table has the name %s now; rename that one, and run this again", r.Name)
}

func (r *Replica) currentSnapshot() *int64 {
	if r.known().Table == nil || r.known().Current() == nil {
		return nil
	}
	return r.known().CurrentSnapshotID
}

func (r *Replica) setNames(source, name string, view bool) error {
	var sourceErr, nameErr error
	r.Source, sourceErr = catalog.ParseName(source)
	r.Name, nameErr = catalog.ParseName(name)
	r.Source.View, r.Name.View = view, view
	return errors.Join(sourceErr, nameErr)
}

// Homes are the buckets or folders that the source's table has lived in or, if it is new, is to live in.
func (r *Replica) Homes() []string {
	summary := r.Summary()
	if !IsNew(summary) {
		return summary.Homes
	}
	return []string{HomeOf(summary.Origin.Location)}
}

// HomeOf is the home of a table that is yet to be written to a folder.
func HomeOf(folder string) string {
	return scope.Access{}.Home(FirstFile(folder, ""), folder)
}

// Registration is the replica's entry under its present names.
func (r *Replica) Registration() ledger.Registration {
	return ledger.Registration{
		UUID: r.Summary().Origin.UUID, Receipts: r.Folder(), Source: r.Source.String(), Table: r.Name.String(), View: r.Name.View,
	}
}

// Rename has a replica looked for under other names too. They last only if its Registration is then stored.
func (r *Replica) Rename(to selection.Table) {
	r.Source, r.Name, r.Settings, r.Owned = to.Source, to.Destination, to.Settings, true
	r.registrations = append(slices.Clip(r.registrations), r.Registration())
}

func (r *Replica) hasNoPoints() bool {
	points, err := r.Points()
	return err == nil && len(points) == 0
}
