package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/version"
	"github.com/icemirror/icemirror/replicate"
)

// globals are the flags that every command takes.
type globals struct {
	config  string
	json    bool
	verbose bool
	// temporal is a flag of only those commands that call allowTemporal.
	temporal string
}

func newRoot() *cobra.Command {
	var g globals
	root := &cobra.Command{
		Use:   "icemirror",
		Short: "Replicate Apache Iceberg tables across regions and clouds, and prove that the replicas work",
		Example: examples(`
# See it work, with no set-up
icemirror demo

# See which tables are protected, and what to run for the others
icemirror status

# The source is down: see what a failover would lose
icemirror promote --dry-run

# Bad data or an attack: stop following the source
icemirror pause`),
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&g.config, "config", "c", "icemirror.yaml", "the config `FILE`")
	flags.BoolVar(&g.json, "json", false, "print results as JSON")
	flags.BoolVarP(&g.verbose, "verbose", "v", false, "log more")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "yaml", "yml"))

	addGroup(root, "Get started", newDemo(&g), newInit(&g), newDoctor(&g), newKeygen(&g))
	addGroup(root, "Replicate", newSync(&g), newRun(&g), newStatus(&g), newCopy(&g), newWorker(&g))
	addGroup(root, "Prove that the replicas work", newVerify(&g), newDrill(&g), newAccess(&g), newReport(&g))
	addGroup(root, "Recover from an outage", newPromote(&g), newFailback(&g))
	addGroup(root, "Recover from bad data", newPause(&g), newRestore(&g), newRelease(&g))
	addGroup(root, "Keep and delete", newPin(&g), newPrune(&g), newRetire(&g))
	root.AddCommand(newVersion(&g))
	return root
}

func (g *globals) options(cmd *cobra.Command) replicate.Options {
	return replicate.Options{Log: cmd.ErrOrStderr(), Verbose: g.verbose, Temporal: g.temporal}
}

// hasConfig is for a command that can do without one.
func (g *globals) hasConfig(cmd *cobra.Command) bool {
	_, err := os.Stat(g.config)
	return err == nil || cmd.Flags().Changed("config")
}

func (g *globals) allowTemporal(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.temporal, "temporal", "", "share the work through the Temporal server at `HOST:PORT`")
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

type versionOutput struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

func newVersion(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: examples("icemirror version"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if g.json {
				return printJSON(cmd, versionOutput{version.String(), runtime.Version()})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "icemirror %s (%s)\n", version.String(), runtime.Version())
			return err
		},
	}
}
