package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/replicate"
)

type copyOutput struct {
	replicate.Result
	Estimate *estimate `json:"estimate,omitempty"`
}

func newCopy(g *globals) *cobra.Command {
	var options replicate.CopyOptions
	var readFrom []string
	var prices tariff
	cmd := &cobra.Command{
		Use:   "copy METADATA DESTINATION",
		Short: "Copy one table to a folder, with no catalog",
		Long: `Copy replicates the table in a metadata file into the folder DESTINATION, and
prints the copy's metadata file, which any catalog can register. Copying a later
version to the same folder adds only what has changed.

It needs no config file, and takes storage settings from one if there is one.`,
		Example: examples(`
# Copy a table to another cloud
icemirror copy s3://prod/orders/metadata/00042-5f1e.metadata.json gs://dr/orders

# Make a table of a backup whose files were moved
icemirror copy backup/metadata/v7.metadata.json restored --read-from s3://prod/orders=backup`),
		Args:    cobra.ExactArgs(2),
		PreRunE: func(*cobra.Command, []string) error { return prices.check(options.DryRun) },
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.ReadFrom, err = parseReadFrom(readFrom); err != nil {
				return err
			}
			if g.hasConfig(cmd) {
				options.ConfigFile = g.config
			}
			options.Options = g.options(cmd)
			result, err := replicate.Copy(cmd.Context(), args[0], args[1], options)
			if err != nil {
				return err
			}
			results := []replicate.Result{result}
			output := copyOutput{result, prices.estimate(results, options.DryRun)}
			return cmp.Or(printCopy(cmd, g.json, output, options.DryRun), exitForSync(results))
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&readFrom, "read-from", nil, "where a recorded prefix is really found, as `RECORDED=ACTUAL` (repeats)")
	flags.StringArrayVar(&options.Allow, "allow", nil, "a `PREFIX` that the table may name beyond its own bucket or folder (repeats)")
	flags.BoolVar(&options.SkipBrokenSnapshots, "skip-broken-snapshots", false, "leave out old snapshots whose files the source has lost")
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the plan and change nothing")
	prices.register(cmd)
	return cmd
}

// printCopy has no summary: its last line is the copy's metadata file, which scripts take from there.
func printCopy(cmd *cobra.Command, asJSON bool, output copyOutput, dryRun bool) error {
	p := describeSync([]replicate.Result{output.Result}, dryRun)
	defer p.printFailures(cmd.ErrOrStderr())
	if asJSON {
		return printJSON(cmd, output)
	}
	printEntries(cmd.OutOrStdout(), nil, p.entries)
	lines := output.Estimate.lines()
	if output.Error == "" && !dryRun {
		lines = []string{output.MetadataLocation}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), line); err != nil {
			return err
		}
	}
	return nil
}

func parseReadFrom(pairs []string) (map[string]string, error) {
	readFrom := map[string]string{}
	for _, pair := range pairs {
		recorded, actual, _ := strings.Cut(pair, "=")
		// Partition folders have "=" in their names, so one before an absolute path is the better guess.
		for i, c := range pair {
			if c == '=' && uri.Parse(pair[i+1:]).Scheme != "" {
				recorded, actual = pair[:i], pair[i+1:]
				break
			}
		}
		if recorded == "" || actual == "" {
			return nil, usageError{fmt.Errorf("--read-from takes RECORDED=ACTUAL, not %q", pair)}
		}
		readFrom[recorded] = actual
	}
	return readFrom, nil
}
