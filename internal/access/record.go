package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
)

const (
	recordFormat = 1
	// writeAttempts bounds how often a change is laid over what other processes have written meanwhile.
	writeAttempts = 5
)

var recordName = regexp.MustCompile(`^(\d{10})\.json$`)

// record is all that is kept of one replica's access. It is a stored format, which docs/dev/formats.md describes.
//
// Each change is a new file with the next number, written create-only. So no right
// to overwrite or delete is needed, and of two writers one has to look again.
type record struct {
	Format int `json:"format"`
	// Source and Table are the replica's names, for people who read the file.
	Source string `json:"source"`
	Table  string `json:"table"`

	// Service is empty until the source's grants have been read.
	Service  Kind      `json:"service,omitempty"`
	Recorded time.Time `json:"recorded,omitzero"`
	Rights   Rights    `json:"rights"`
	// Columns has the source's field id for each column, if a grant is for some columns.
	Columns map[string]int `json:"columns,omitempty"`
	// UnreadSince is set while the source's grants cannot be read.
	UnreadSince time.Time `json:"unread_since,omitzero"`

	// Made are the grants at the destination that are icemirror's. Each is written here before it is made.
	Made []Grant `json:"made,omitempty"`
	// Refused are those that the service turned down. They are tried again, and are not ours if they turn up.
	Refused []Grant `json:"refused,omitempty"`

	number int64
}

// records are the files of one replica's record.
type records struct {
	store  store.Store
	folder string
	of     *replica.Replica
}

func recordsOf(destination replica.Destination, r *replica.Replica) records {
	return records{destination.Store, destination.AccessFolder(r.Folder()), r}
}

func (s records) path(number int64) string {
	return uri.Join(s.folder, fmt.Sprintf("%010d.json", number))
}

// latest returns an empty record if there is none.
func (s records) latest(ctx context.Context) (latest record, _ error) {
	err := s.store.List(ctx, s.folder, "", func(file store.Object) error {
		if name := recordName.FindStringSubmatch(uri.Base(file.Path)); name != nil {
			latest.number, _ = strconv.ParseInt(name[1], 10, 64) // Ten digits always fit.
		}
		return nil
	})
	if err != nil || latest.number == 0 {
		return record{}, err
	}
	path := s.path(latest.number)
	data, err := store.ReadAll(ctx, s.store, path)
	if err != nil {
		return record{}, err
	}
	err = json.Unmarshal(data, &latest)
	if latest.Format > recordFormat {
		return record{}, fmt.Errorf("%s: format %d is newer than this icemirror reads (%d); upgrade it", path, latest.Format, recordFormat)
	}
	_, known := vocabularies[latest.Service]
	if err != nil || latest.Format < 1 || !known && latest.Service != "" {
		return record{}, fmt.Errorf("%s is damaged; delete it, so that the file before it counts again, "+
			"or put it back with `icemirror verify --repair --as-of TIME`", path)
	}
	return latest, nil
}

// append stores a changed record after the one that it was read as. It gives store.ErrExists if another process has.
func (s records) append(ctx context.Context, next record) (record, error) {
	next.Format, next.Source, next.Table = recordFormat, s.of.Source.String(), s.of.Name.String()
	next.number++
	data, err := json.Marshal(next)
	if err != nil {
		return record{}, err
	}
	return next, store.Create(ctx, s.store, s.path(next.number), data)
}

// changeMade alters which grants are ours, whatever else has been written meanwhile. It writes nothing if nothing changes.
func (s records) changeMade(ctx context.Context, change func(*record)) (err error) {
	for range writeAttempts {
		var before record
		if before, err = s.latest(ctx); err != nil {
			return err
		}
		next := before
		change(&next)
		if slices.EqualFunc(before.Made, next.Made, Grant.equal) && slices.EqualFunc(before.Refused, next.Refused, Grant.equal) {
			return nil
		}
		if _, err = s.append(ctx, next); !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return err
}
