package recovery

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/internal/replica"
)

// registeringLease is how long a pin lasts whose table may never come to be.
const registeringLease = 10 * time.Minute

// name gives each table the name of the separate table that is to be made of it.
func (r Restorer) name(tables []*table) error {
	if r.As == "" {
		return nil
	}
	name, err := catalog.ParseName(r.As)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAs, err)
	}
	taken := map[string]bool{}
	for _, t := range tables {
		if strings.HasSuffix(r.As, ".*") {
			name.Table = t.replica.Name.Table
		}
		t.As = name.String()
		if taken[t.As] {
			return fmt.Errorf("two tables would be called %s; %w", name, ErrAs)
		}
		taken[t.As] = true
	}
	return nil
}

func (t *table) clone() replica.Clone {
	name, _ := catalog.ParseName(t.As)
	name.View = t.replica.Name.View
	return replica.NewRestored(name, t.point)
}

// checkAside refuses a name that is taken, unless by this very restore, in a run that may have broken off.
func (r restoration) checkAside(ctx context.Context, t *table) error {
	if t.replica.State.IsPromoted() {
		t.Warn("it shares files with the promoted %s, whose expiry of snapshots may delete them", t.Table)
	}
	if warning := r.Destination.SharingWarning(ctx, t.As, t.replica.Summary().Origin.Folder); warning != "" {
		t.Warn("%s", warning)
	}
	clone := t.clone()
	if err := r.checkSharing(ctx); err != nil {
		return err
	}
	at, err := r.Destination.LoadToCreate(ctx, clone.Name)
	if at == nil {
		return cmp.Or(err, r.Destination.Admit(ctx, clone.Name))
	}
	there, err := r.Destination.Read(ctx, clone.Name, *at)
	isRestored := err == nil && there.Properties[metadata.Role] == metadata.RoleRestored
	if !isRestored || !clone.Pin.IsSet(t.replica.Summary()) || !there.SameSnapshot(t.document.Table) {
		return fmt.Errorf("the destination already has %s; choose another name", t.As)
	}
	t.MetadataLocation = at.Location
	return nil
}

// aside registers the point as a table of its own.
func (r restoration) aside(ctx context.Context, t *table) error {
	clone, l := t.clone(), t.replica.Ledger
	if registered := t.MetadataLocation != ""; registered {
		return clone.Pin.Set(ctx, l)
	}
	// A table that had this name, and was renamed, may rest on the same pin.
	if !clone.Pin.IsSet(l.Summary()) {
		clone.Pin.Until = time.Now().Add(registeringLease)
	}
	if err := clone.Pin.Set(ctx, l); err != nil {
		return err
	}
	folder, err := r.Destination.CloneFolder(ctx, clone)
	if err != nil {
		return err
	}
	at, err := r.Destination.RegisterClone(ctx, clone, folder, t.document)
	if err != nil {
		return err
	}
	t.MetadataLocation = at.Location
	clone.Pin.Until = time.Time{}
	if err := clone.Pin.Set(context.WithoutCancel(ctx), l); err != nil {
		return fmt.Errorf("%s is registered, but its pin is not confirmed; run this again: %w", clone.Name, err)
	}
	return nil
}
