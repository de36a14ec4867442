package main

import (
	"encoding/json"
	"fmt"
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
		Use:           "icemirror",
		Short:         "Replicate Apache Iceberg tables across regions and clouds, and prove that the replicas work",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&g.config, "config", "c", "icemirror.yaml", "the config `FILE`")
	flags.BoolVar(&g.json, "json", false, "print results as JSON")
	flags.BoolVarP(&g.verbose, "verbose", "v", false, "log more")
	cobra.CheckErr(root.MarkPersistentFlagFilename("config", "yaml", "yml"))

	root.AddCommand(
		newAccess(&g), newCopy(&g), newDemo(&g), newDoctor(&g), newDrill(&g), newFailback(&g), newInit(&g), newKeygen(&g), newPause(&g), newPin(&g),
		newPromote(&g), newPrune(&g), newRelease(&g), newReport(&g), newRestore(&g), newRetire(&g),
		newRun(&g), newStatus(&g), newSync(&g), newVerify(&g), newVersion(&g), newWorker(&g),
	)
	return root
}

func (g *globals) options(cmd *cobra.Command) replicate.Options {
	return replicate.Options{Log: cmd.ErrOrStderr(), Verbose: g.verbose, Temporal: g.temporal}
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
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if g.json {
				return printJSON(cmd, versionOutput{version.String(), runtime.Version()})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "icemirror %s (%s)\n", version.String(), runtime.Version())
			return err
		},
	}
}
