// Package watch keeps at the destination what only a replicator sees of the source: which tables it selects,
// under which targets, and when it last looked. Recovery and reports can then tell without the source.
//
// Its JSON is a stored format, described in docs/dev/formats.md.
package watch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/parallel"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

const (
	format       = 1
	readTogether = 16
)

// Records are those of one warehouse.
type Records struct {
	Store     store.Store
	Warehouse string
}

// Header begins every record. Its rules say which replicas the record speaks of.
type Header struct {
	Format int    `json:"format"`
	Rules  []Rule `json:"rules"`

	selector *selection.Selector
}

// Rule is an entry of a config's tables.
type Rule struct {
	Match      string  `json:"match"`
	As         string  `json:"as,omitempty"`
	RPOSeconds float64 `json:"rpo_seconds,omitempty"`
}

func newHeader(rules []config.Rule) (Header, error) {
	header := Header{Format: format}
	for _, rule := range rules {
		header.Rules = append(header.Rules, Rule{Match: rule.Match, As: rule.As, RPOSeconds: rule.RPO.Seconds()})
	}
	err := header.parseRules()
	return header, err
}

func (h *Header) parseRules() (err error) {
	if h.Format != format {
		return fmt.Errorf("its format is %d, and this icemirror reads %d", h.Format, format)
	}
	var rules []config.Rule
	for _, rule := range h.Rules {
		settings := config.Settings{RPO: time.Duration(rule.RPOSeconds * float64(time.Second)).Round(time.Microsecond)}
		rules = append(rules, config.Rule{Match: rule.Match, As: rule.As, Settings: settings})
	}
	h.selector, err = selection.New(rules)
	return err
}

// covers reports whether the rules replicate one name to the other, and under which target.
func (h *Header) covers(source, name catalog.Name) (rpo time.Duration, covered bool) {
	table, selected := h.selector.Match(source)
	return table.Settings.RPO, selected && table.Destination.String() == name.String()
}

func (r Records) folder(name string) string {
	return uri.Join(r.Warehouse, ledger.FolderName, "watch", name)
}

// add stores a record under a name that sorts by its time.
func add[T any](ctx context.Context, r Records, folder string, at time.Time, record T) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	file := at.UTC().Format("20060102T150405.000000000Z") + "-" + strings.ToLower(rand.Text()[:8]) + ".json"
	return store.Create(ctx, r.Store, uri.Join(r.folder(folder), file), data)
}

// readAll returns a folder's records in the order of their names, and apart from them the files that are none.
func readAll[T any, P interface {
	*T
	parseRules() error
}](ctx context.Context, s store.Store, folder string) (records []*T, damaged []*ledger.FileError, _ error) {
	paths, err := store.Paths(ctx, s, folder, "")
	if err != nil {
		return nil, nil, err
	}
	contents, err := parallel.Map(ctx, readTogether, paths, func(ctx context.Context, path string) ([]byte, error) {
		return store.ReadAll(ctx, s, path)
	})
	if err != nil {
		return nil, nil, err
	}
	for i, path := range paths {
		if !strings.HasSuffix(path, ".json") {
			continue
		}
		record := P(new(T))
		if err := errors.Join(json.Unmarshal(contents[i], record), record.parseRules()); err != nil {
			damaged = append(damaged, &ledger.FileError{Path: path, Err: fmt.Errorf("%w: %w", state.ErrDamaged, err)})
		} else {
			records = append(records, record)
		}
	}
	return records, damaged, nil
}
