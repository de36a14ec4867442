package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/draft"
	"github.com/icemirror/icemirror/internal/doctor"
)

// prepared is a config that is ready to be written, and what its source holds.
type prepared struct {
	*draft.Draft
	tables []doctor.Entry
	// listErr says why tables lacks some or all of the source's.
	listErr error
}

func (p prepared) whyUnlisted() string {
	if p.listErr == nil {
		return ""
	}
	return p.Config.Redactor().Redact(p.listErr.Error())
}

func (p prepared) sourceFiles() (files []string) {
	for _, table := range p.tables {
		if table.MetadataFile != "" {
			files = append(files, table.MetadataFile)
		}
	}
	return files
}

// prepare refuses a request that is wrong. It accepts a source that does not answer, since the rights to it may be yet to come.
func (c *initCommand) prepare(cmd *cobra.Command) (prepared, error) {
	d, err := draft.Make(c.request)
	if err != nil {
		return prepared{}, usageError{err}
	}
	p, err := c.survey(cmd, d)
	if errors.Is(p.listErr, catalog.ErrNoCatalog) {
		return prepared{}, usageError{fmt.Errorf("%s; --source-catalog gives the address, and --source-name the name", p.whyUnlisted())}
	}
	return p, err
}

// survey opens both sides, which checks their settings, and lists the source. It opens no section that lacks a variable.
func (c *initCommand) survey(cmd *cobra.Command, d *draft.Draft) (prepared, error) {
	p, cfg := prepared{Draft: d}, *d.Config
	if d.NeedsUnknown(cfg.Source.Catalog) || d.NeedsUnknown(cfg.Source.Storage) && cfg.Source.Catalog["type"] == "hadoop" {
		p.listErr = errors.New("a variable that it needs is not set")
		return p, nil
	}
	if d.NeedsUnknown(cfg.Source.Storage) {
		cfg.Source.Storage = nil
	}
	if d.NeedsUnknown(cfg.Destination.Catalog) || d.NeedsUnknown(cfg.Destination.Storage) {
		cfg.Destination = config.Destination{Warehouse: cfg.Destination.Warehouse}
	}
	err := c.withDoctor(cmd, &cfg, c.doctor, func(d doctor.Doctor) error {
		p.tables, p.listErr = d.Survey(cmd.Context())
		return cmd.Context().Err()
	})
	return p, err
}
