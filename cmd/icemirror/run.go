package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/replicate"
)

func newRun(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Keep the replicas up to date, until stopped",
		Long: `Run polls each configured table at its interval and replicates what is new. It
finds new tables, outlasts outages, and prunes, verifies and drills on the config's
schedules. With listen in the config, it serves a console and metrics.

SIGTERM and SIGINT stop it cleanly. SIGHUP reloads the config.`,
		Example: examples(`
# Replicate until stopped
icemirror run -c /etc/icemirror/icemirror.yaml

# Print each change as a line of JSON
icemirror run --json`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Output that cannot be written is no reason to stop replicating.
			signal.Ignore(syscall.SIGPIPE)
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			defer signal.Stop(hangUps)
			options := replicate.RunOptions{Options: g.options(cmd), Reload: hangUps}
			if g.json {
				options.Changed = func(result replicate.Result) { _ = printJSON(cmd, result) }
			}
			return replicate.Run(cmd.Context(), g.config, options)
		},
	}
	g.allowTemporal(cmd)
	return cmd
}
