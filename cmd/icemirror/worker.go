package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/replication/cluster"
)

func newWorker(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --temporal HOST:PORT",
		Short: "Copy, rewrite and verify for sync, run and verify on other machines",
		Long: `Worker takes batches of work from a Temporal server until it is stopped. Start as
many as you need, with the same config, and give --temporal to sync, run or verify.
A worker may be killed at any time: another takes over its batches.`,
		Example: examples(`
# Take work from a Temporal server
icemirror worker --temporal temporal.example.com:7233`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(g.config)
			if err != nil {
				return err
			}
			if g.temporal == "" {
				return usageError{errors.New("give the Temporal server as --temporal HOST:PORT")}
			}
			options := g.linkOptions(cmd)
			options.FoldRepeats = false
			return withLink(cmd.Context(), cfg, options, func(link *app.Link) error {
				return link.Fleet.Serve(cmd.Context(), cluster.Worker{Engine: link.Engine, Selector: link.Selector, Redactor: link.Redactor})
			}, withoutState)
		},
	}
	g.allowTemporal(cmd)
	return cmd
}
