package watch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

const looksFolder = "looks"

// Sighting is what a replicator last saw of one table.
type Sighting struct {
	// InSync is the last time at which the replica is known to have had every commit. It is zero if there is none.
	InSync time.Time `json:"in_sync,omitzero"`
	// BehindSince is the time of a later commit that the replica was seen to lack, if any.
	BehindSince time.Time `json:"behind_since,omitzero"`
}

// Look is what a replicator last saw of all its tables. One time stands for those that are in sync, however many they are.
type Look struct {
	Header
	// Listed is when the source's tables were last listed. The look says nothing of a table that is newer.
	Listed time.Time `json:"listed"`
	InSync time.Time `json:"in_sync"`
	// Others are the tables, by source name, for which InSync does not hold.
	Others map[string]Sighting `json:"others,omitempty"`
}

// NewLook sums up sightings, by source name. Those within spread of the newest share the oldest time among them.
func NewLook(rules []config.Rule, listed time.Time, tables map[string]Sighting, spread time.Duration) (*Look, error) {
	header, err := newHeader(rules)
	look := &Look{Header: header, Listed: listed, Others: map[string]Sighting{}}
	var newest time.Time
	for _, seen := range tables {
		if seen.InSync.After(newest) {
			newest = seen.InSync
		}
	}
	look.InSync = newest
	for name, seen := range tables {
		switch {
		case seen.InSync.IsZero() || !seen.BehindSince.IsZero() || newest.Sub(seen.InSync) > spread:
			look.Others[name] = seen
		case seen.InSync.Before(look.InSync):
			look.InSync = seen.InSync
		}
	}
	return look, err
}

// Save replaces the last look under the same patterns, in one request.
func (r Records) Save(ctx context.Context, look *Look) error {
	var patterns []byte
	for _, rule := range look.Rules {
		patterns = append(patterns, rule.Match+"\x00"+rule.As+"\x00"...)
	}
	data, err := json.Marshal(look)
	if err != nil {
		return err
	}
	return r.Store.Put(ctx, uri.Join(r.folder(looksFolder), store.SHA256(patterns)[:32]+".json"), data, store.Replace)
}

// Looks are the last looks of all replicators of a warehouse.
type Looks []*Look

// Looks leaves out any that is damaged: without it, less is known, and nothing false.
func (r Records) Looks(ctx context.Context) (Looks, error) {
	looks, _, err := readAll[Look](ctx, r.Store, r.folder(looksFolder))
	return looks, err
}

// Of returns the latest sighting of a replica, whose source is known to have had its name at the time named.
func (l Looks) Of(source, name catalog.Name, named time.Time) (latest Sighting) {
	for _, look := range l {
		seen, listed := look.Others[source.String()]
		if !listed && !named.After(look.Listed) {
			seen.InSync = look.InSync
		}
		if _, covered := look.covers(source, name); covered && !seen.InSync.Before(latest.InSync) {
			latest = seen
		}
	}
	return latest
}
