package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const cutFormat = 1

var errEnough = errors.New("enough cuts were read")

// Cut is a published recovery point for each member of a group, captured together. It is a stored format.
type Cut struct {
	Format int    `json:"format"`
	Group  string `json:"group"`
	// Time orders a group's cuts. It is later than Captured only for one that a restore brought back.
	Time time.Time `json:"time"`
	// The source's pointers were all read between Captured and Skew later.
	Captured time.Time     `json:"captured"`
	Skew     time.Duration `json:"skew_ns"`
	// Steady says that the round before read the same pointers.
	Steady  bool        `json:"steady"`
	Members []CutMember `json:"members"`
}

// CutMember is one table's part in a cut.
type CutMember struct {
	Source         string `json:"source"`
	SourceMetadata string `json:"source_metadata"`
	SourceRevision string `json:"source_revision,omitempty"`
	Receipts       string `json:"receipts"`
	Metadata       string `json:"metadata"`
	Version        int64  `json:"version"`
}

// Add makes a replica's recovery point a member.
func (c *Cut) Add(receipts string, point *state.Point) {
	source := point.Source
	c.Members = append(c.Members, CutMember{source.Table, source.Metadata, source.Revision, receipts, point.Metadata, point.Version})
	slices.SortFunc(c.Members, func(a, b CutMember) int { return strings.Compare(a.Source, b.Source) })
}

// Member finds a replica's part by the folder of its receipts.
func (c Cut) Member(receipts string) (CutMember, bool) {
	if i := slices.IndexFunc(c.Members, func(m CutMember) bool { return m.Receipts == receipts }); i >= 0 {
		return c.Members[i], true
	}
	return CutMember{}, false
}

// String states the cut and its skew.
func (c Cut) String() string {
	agreement := "a second reading agreed, so all were current at one moment"
	if !c.Steady {
		agreement = "no second reading confirmed them, so a commit in that window may be in one table and not yet in another"
	}
	return fmt.Sprintf("the cut of %s at %s: its pointers were read within %s, and %s",
		c.Group, c.Captured.Format(time.RFC3339Nano), c.Skew.Round(time.Microsecond), agreement)
}

// Group is one config's group. Another config may use the same name, so a cut is the group's only if it has one of its members.
type Group struct {
	Name string
	// Members are the folders of the members' receipts.
	Members []string
}

func (g Group) owns(cut Cut) bool {
	return slices.ContainsFunc(cut.Members, func(m CutMember) bool { return slices.Contains(g.Members, m.Receipts) })
}

func (d Destination) cutsFolder(group string) string {
	return uri.Join(d.Warehouse, ledger.FolderName, "groups", group)
}

// cutName counts down, so that a listing starts with the newest cut.
func cutName(at time.Time) string { return fmt.Sprintf("%019d.json", math.MaxInt64-at.UnixNano()) }

// VisitCuts reads a group's cuts, newest first, until visit returns false. With a time, it begins at the last one before that.
func (d Destination) VisitCuts(ctx context.Context, group Group, before time.Time, visit func(cut Cut, path string) bool) error {
	var after string
	if !before.IsZero() {
		after = cutName(before)
	}
	err := d.Store.List(ctx, d.cutsFolder(group.Name), after, func(object store.Object) error {
		if !strings.HasSuffix(object.Path, ".json") {
			return nil
		}
		data, err := store.ReadAll(ctx, d.Store, object.Path)
		if errors.Is(err, store.ErrNotFound) {
			// A prune took it since the listing.
			return nil
		} else if err != nil {
			return err
		}
		var cut Cut
		switch err := json.Unmarshal(data, &cut); {
		case cut.Format > cutFormat:
			return fmt.Errorf("%s: cut format %d is newer than this icemirror reads (%d); upgrade it", object.Path, cut.Format, cutFormat)
		case err != nil || cut.Group != group.Name:
			return fmt.Errorf("%s is %w; delete it to use the cut before", object.Path, state.ErrDamaged)
		case group.owns(cut) && !visit(cut, object.Path):
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return fmt.Errorf("read the cuts of the group %s: %w", group.Name, err)
	}
	return nil
}

// FindCut returns the newest of a group's cuts that is wanted, or nil.
func (d Destination) FindCut(ctx context.Context, group Group, wanted func(Cut) bool) (found *Cut, err error) {
	err = d.VisitCuts(ctx, group, time.Time{}, func(cut Cut, _ string) bool {
		if wanted(cut) {
			found = &cut
		}
		return found == nil
	})
	return found, err
}

// LastCut returns a group's last complete cut, or nil.
func (d Destination) LastCut(ctx context.Context, group Group) (*Cut, error) {
	return d.FindCut(ctx, group, func(Cut) bool { return true })
}

// RecordCut pins a cut's points, records it, and only then lets earlier cuts' points go.
func (d Destination) RecordCut(ctx context.Context, cut Cut) error {
	group := Group{Name: cut.Group}
	for _, member := range cut.Members {
		group.Members = append(group.Members, member.Receipts)
	}
	last, err := d.LastCut(ctx, group)
	if err != nil {
		return err
	}
	if last == nil {
		last = &Cut{}
	}
	if cut.precedes(*last) && !cut.Time.After(last.Time) {
		// Another replicator was quicker.
		return nil
	}
	if err := d.eachMember(ctx, cut.Members, cut.pin); err != nil {
		return err
	}
	if !slices.Equal(last.Members, cut.Members) {
		// The replicator that wrote the last one may have a faster clock.
		cut.Time = Latest(cut.Time, last.Time.Add(time.Nanosecond))
		if err := d.writeCut(ctx, cut); err != nil {
			return err
		}
	}
	members := slices.Clone(cut.Members)
	for _, member := range last.Members {
		if _, stays := cut.Member(member.Receipts); !stays {
			members = append(members, CutMember{Receipts: member.Receipts, Version: member.Version + 1})
		}
	}
	return d.eachMember(ctx, members, cut.unpinEarlier)
}

func (d Destination) writeCut(ctx context.Context, cut Cut) error {
	cut.Format = cutFormat
	for {
		data, err := json.Marshal(cut)
		if err != nil {
			return err
		}
		err = d.Store.Put(ctx, uri.Join(d.cutsFolder(cut.Group), cutName(cut.Time)), data, store.CreateOnly)
		if !errors.Is(err, store.ErrExists) {
			return err
		}
		// The name may be another config's cut. If it is an earlier attempt's, a second copy does no harm.
		cut.Time = cut.Time.Add(time.Nanosecond)
	}
}

func (c Cut) precedes(other Cut) bool {
	return slices.ContainsFunc(c.Members, func(m CutMember) bool {
		theirs, found := other.Member(m.Receipts)
		return found && theirs.Version > m.Version
	})
}

func (d Destination) eachMember(ctx context.Context, members []CutMember, work func(context.Context, *ledger.Ledger, CutMember) error) error {
	return errors.Join(Map(members, func(member CutMember) error {
		l := d.Ledger(member.Receipts)
		if err := l.Refresh(ctx); err != nil {
			return err
		}
		return work(ctx, l, member)
	})...)
}

func (c Cut) pin(ctx context.Context, l *ledger.Ledger, member CutMember) error {
	pin := Pin{
		Kind: GroupPin, Label: c.Group, Version: member.Version,
		Metadata: member.Metadata, Reason: "the last complete cut of the group " + c.Group,
	}
	if pin.IsSet(l.Summary()) {
		return nil
	}
	return pin.Set(ctx, l)
}

// unpinEarlier leaves later versions' pins, which a quicker replicator's cut may need.
func (c Cut) unpinEarlier(ctx context.Context, l *ledger.Ledger, member CutMember) error {
	for _, pin := range Pins(l.Summary(), GroupPin) {
		if pin.Label == c.Group && pin.Version < member.Version {
			if err := pin.End(ctx, l, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// BelongsAt reports whether VisitCuts would take the cut from a file of that path.
func (c Cut) BelongsAt(path string) bool {
	return c.Format == cutFormat && len(c.Members) > 0 && uri.Base(uri.Dir(path)) == c.Group
}
