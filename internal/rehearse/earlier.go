package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/pattern"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

const recordFormat = 1

// record is the first file that a rehearsal writes and the last that it deletes. By it a later one finds what a killed one made.
type record struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Catalogs tells the rehearsals of configs that share a warehouse apart.
	Catalogs string  `json:"catalogs"`
	Places   []place `json:"places"`
}

// leftovers is what one rehearsal may have left.
type leftovers struct {
	id      id
	places  []place
	folders []folder
}

func (r *rehearsal) folderOf(of id) string {
	return uri.Join(r.rehearsals(), string(of))
}

func (r *rehearsal) recordOf(of id) string { return uri.Join(r.folderOf(of), "places.json") }

func (r *rehearsal) writeRecord(ctx context.Context) error {
	content, err := json.Marshal(record{recordFormat, time.Now().UTC(), r.catalogs(), r.plan.places})
	if err != nil {
		return err
	}
	return store.Create(ctx, r.link.Destination.Store, r.recordOf(r.id), content)
}

// catalogs is a digest of the settings that choose the two catalogs. It leaves out logins, since clearing up may take another.
func (r *rehearsal) catalogs() string {
	var chosen []string
	for _, props := range []config.Properties{r.link.Config.Source.Catalog, r.link.Config.Destination.Catalog} {
		if address, err := url.Parse(strings.TrimPrefix(props["uri"], "jdbc:")); err == nil {
			chosen = append(chosen, address.Host, address.Path)
		}
		for _, key := range []string{"type", "name", "warehouse", "prefix", "glue.id", "glue.region"} {
			chosen = append(chosen, props[key])
		}
	}
	return store.SHA256(fmt.Appendf(nil, "%q", chosen))
}

// lock is held by a running rehearsal, so that the next on this machine knows at once whether that one was killed.
func lock(of id) *flock.Flock { return flock.New(filepath.Join(os.TempDir(), string(of)+".lock")) }

// findEarlier returns the rehearsals between these catalogs that have left something, and are surely over.
func (r *rehearsal) findEarlier(ctx context.Context) (found []leftovers, _ error) {
	files := r.link.Destination.Store
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	names, err := files.Folders(limited, r.rehearsals())
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if pattern.RehearsalIn(name) != name {
			continue
		}
		other := id(name)
		content, err := store.ReadAll(ctx, files, r.recordOf(other))
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		var stored record
		switch {
		case json.Unmarshal(content, &stored) != nil || stored.Format != recordFormat:
			r.leaveAlone(other, fmt.Sprintf("%s is not in format %d", r.recordOf(other), recordFormat),
				"drop the tables and delete the folders that have "+name+" in their names")
		case stored.Catalogs != r.catalogs():
			r.leaveAlone(other, "it used other catalogs", "if it is over, rehearse again with the config that it had")
		case !r.isOver(ctx, other, stored.Started):
			r.leaveAlone(other, "it may still be running", "if it was killed, rehearse again an hour after it began")
		default:
			noted, err := r.readNotes(ctx, other)
			if err != nil {
				return nil, err
			}
			found = append(found, leftovers{other, stored.Places, noted})
		}
	}
	return found, nil
}

// isOver goes by the lock if the rehearsal ran on this machine, and otherwise by its report or its age.
func (r *rehearsal) isOver(ctx context.Context, other id, started time.Time) bool {
	running := lock(other)
	if _, err := os.Stat(running.Path()); err == nil {
		defer running.Close()
		if free, err := running.TryLock(); err == nil {
			return free
		}
	}
	_, err := r.link.Destination.Store.Stat(ctx, r.reportOf(other))
	return err == nil || time.Since(started) > abandonedAfter
}
