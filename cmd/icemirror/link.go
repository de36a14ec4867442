package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
)

// omission takes from a config a part that a command does not open.
type omission func(*config.Config)

func withoutSource(cfg *config.Config) { cfg.DropSource() }

// withoutLocks is for throwaway files, which a lock would keep for weeks.
func withoutLocks(cfg *config.Config) { cfg.Destination.Lock = config.Lock{} }

// withoutState reads the receipts afresh. To hold the state file, however briefly,
// could keep it from a replicator that is starting, and its disk may have failed.
func withoutState(cfg *config.Config) { cfg.State = "" }

func (g *globals) linkOptions(cmd *cobra.Command) app.Options {
	return app.Options{Log: cmd.ErrOrStderr(), Verbose: g.verbose, Temporal: g.temporal, FoldRepeats: true}
}

// withLink runs work on what a config names, and hides its secrets in any error.
// The link's Config has no omissions, since reports and replicators go by its digest.
func withLink(ctx context.Context, cfg *config.Config, options app.Options, work func(*app.Link) error, omissions ...omission) error {
	opened := *cfg
	for _, omit := range omissions {
		omit(&opened)
	}
	link, err := app.Open(ctx, &opened, options)
	if err != nil && opened.State == "" && !isConfigError(err) {
		return fmt.Errorf("%w; icemirror needs a temporary folder that it can write to, so check TMPDIR", err)
	} else if err != nil {
		return err
	}
	defer link.Close()
	link.Config = cfg
	return link.Redactor.Error(work(link))
}

// atDestination runs work on a link that has no source.
func (g *globals) atDestination(cmd *cobra.Command, work func(*app.Link) error) error {
	cfg, err := config.LoadDestination(g.config)
	if err != nil {
		return err
	}
	return withLink(cmd.Context(), cfg, g.linkOptions(cmd), work, withoutSource)
}

// onBothSides runs work that needs the source.
func (g *globals) onBothSides(cmd *cobra.Command, work func(*app.Link) error) error {
	cfg, err := config.Load(g.config)
	if err != nil {
		return err
	}
	return withLink(cmd.Context(), cfg, g.linkOptions(cmd), work)
}

// atSite runs work that must go on when the source's settings are of no use.
// The link then has no source, and its Config.SourceProblem says why.
func (g *globals) atSite(cmd *cobra.Command, work func(*app.Link) error) error {
	ctx, options := cmd.Context(), g.linkOptions(cmd)
	cfg, err := config.LoadDestination(g.config)
	if err != nil {
		return err
	}
	opened := false
	err = withLink(ctx, cfg, options, func(link *app.Link) error {
		opened = true
		return work(link)
	}, withoutState)
	refused, ok := errors.AsType[*app.SettingsError](err)
	if opened || !ok || refused.Section != "source.catalog" && refused.Section != "source.storage" {
		return err
	}
	cfg.SourceProblem = err
	return withLink(ctx, cfg, options, work, withoutState, withoutSource)
}
