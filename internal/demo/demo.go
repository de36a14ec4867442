// Package demo tells icemirror's story on local disk, with tables that iceberg-go writes and reads.
package demo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/catalog/sql"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/local"
	"github.com/icemirror/icemirror/replicate"
)

// Story is what a demo did.
type Story struct {
	// Config is the file that the demo left, for the commands in Next.
	Config string       `json:"config"`
	Steps  []Step       `json:"steps"`
	Next   []Suggestion `json:"next"`
	// Report is the page of the signed report.
	Report string `json:"report"`
}

// Step is one part of the story.
type Step struct {
	Name    string   `json:"name"`
	Summary string   `json:"summary"`
	Seconds float64  `json:"seconds"`
	Notes   []string `json:"notes,omitempty"`
	// Tables are the results of a step that replicates.
	Tables []replicate.Result `json:"tables,omitempty"`
}

// Suggestion is a command to try after the demo.
type Suggestion struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

var steps = []struct {
	name string
	run  func(*demo, context.Context) (Step, error)
}{
	{"create", (*demo).createTables},
	{"replicate", (*demo).replicateAll},
	{"change", (*demo).changeTables},
	{"catch up", (*demo).replicateChange},
	{"compare", (*demo).compare},
	{"verify", (*demo).verify},
	{"drill", (*demo).drill},
	{"outage", (*demo).outage},
	{"promote", (*demo).promote},
	{"write", (*demo).writeAtRecovery},
	{"fail back", (*demo).failBack},
	{"finish", (*demo).finishFailback},
	{"resume", (*demo).resume},
	{"report", (*demo).verifyAgain},
}

// demo is what the steps share.
type demo struct {
	// folder is spelled as the user gave it, and root is absolute.
	folder, root         string
	production, recovery region
	shop                 *shop
	report               string
}

// region stands for one side. Its store reaches nothing of the other's.
type region struct {
	store   store.Store
	catalog catalog.Catalog
}

// Run plays the story in a folder that is new, empty, or from an earlier demo.
// It gives tell each step as it ends.
func Run(ctx context.Context, folder string, tell func(Step)) (story Story, err error) {
	d, err := open(ctx, folder)
	if err != nil {
		return Story{}, err
	}
	defer func() { err = errors.Join(err, d.close()) }()

	story.Config = d.configFile()
	for _, next := range steps {
		start := time.Now()
		step, err := next.run(d, ctx)
		if err != nil {
			return Story{}, fmt.Errorf("the demo's step %q failed: %w", next.name, err)
		}
		step.Name, step.Seconds = next.name, time.Since(start).Seconds()
		story.Steps = append(story.Steps, step)
		tell(step)
	}
	story.Report, story.Next = d.report, d.suggestions()
	return story, nil
}

func open(ctx context.Context, folder string) (*demo, error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if err := prepare(root); err != nil {
		return nil, err
	}
	d := &demo{folder: folder, root: root, shop: newShop(time.Now())}
	cfg, err := config.Load(d.configFile())
	if err != nil {
		return nil, err
	}
	d.production.store = local.Confined(filepath.Join(root, productionFolder))
	d.recovery.store = local.Confined(filepath.Join(root, recoveryFolder))
	if d.production.catalog, err = sql.Open(ctx, cfg.Source.Catalog); err != nil {
		return nil, err
	}
	if d.recovery.catalog, err = sql.Open(ctx, cfg.Destination.Catalog); err != nil {
		return nil, errors.Join(err, d.production.catalog.Close())
	}
	return d, nil
}

func (d *demo) close() error {
	return errors.Join(d.production.catalog.Close(), d.recovery.catalog.Close())
}

func (d *demo) configFile() string { return filepath.Join(d.folder, configName) }

func (d *demo) suggestions() []Suggestion {
	configured := func(args ...string) string { return command(append(args, "-c", d.configFile())...) }
	reports, publicKey := filepath.Join(d.folder, reportsFolder), filepath.Join(d.folder, keyName+".pub")
	return []Suggestion{
		{"See each table's state and lag", configured("status")},
		{"List a table's recovery points", configured("restore", orders.name.String())},
		{"Rehearse a recovery, step by step", configured("drill", orders.name.String())},
		{"Check the signed reports, as an auditor would", command("report", "check", reports, "--key", publicKey)},
	}
}

// command quotes for a POSIX shell.
func command(args ...string) string {
	line := "icemirror"
	for _, arg := range args {
		line += " " + replica.Argument(arg)
	}
	return line
}
