package main

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/verify"
)

func newVerify(g *globals) *cobra.Command {
	var options verify.Options
	cmd := &cobra.Command{
		Use:   "verify [TABLE...]",
		Short: "Check the replicas, and write a report",
		Long: `Verify checks replicas against their receipts and against the source version that
each was made from. Each level includes those before it:

  structure  every file exists at its size, and all metadata says what the source's does
  content    every data file has the digest on its receipt
  rows       a scan of the current snapshot gives the same rows on both sides

After an attack on the destination, --repair --as-of TIME gets the tables back from a
bucket that keeps versions. It needs no source, and registers what the catalog has lost.

The report goes to the destination, and to --report. The exit code is 4 for damage,
3 if not all could be checked, and 1 if nothing could.`,
		Example: examples(`
# Check every replica, and keep a copy of the report
icemirror verify --report reports

# Read a tenth of one table's data files
icemirror verify sales.orders --level content --sample 10%

# The source is down
icemirror verify --offline

# Put lost and damaged files back
icemirror verify --level content --repair

# After an attack on the destination, see what could be put back
icemirror verify --repair --as-of 2026-03-01T08:00:00Z --dry-run`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			options.Tables, options.Log, options.Verbose, options.Temporal = tables, cmd.ErrOrStderr(), g.verbose, g.temporal
			if !cmd.Flags().Changed("seed") {
				options.Seed = uint64(rand.Uint32())
			} else if options.Sample == 0 {
				return usageError{errors.New("--seed picks the files of a --sample")}
			}
			if options.AsOf.Equal(recovery.Newest) {
				options.AsOf = time.Now()
			}
			result, unstored := verify.Run(cmd.Context(), g.config, options)
			if errors.Is(unstored, verify.ErrConfig) {
				return unstored
			}
			p := describeVerification(result, unstored, commandLine{cmd})
			return cmp.Or(show(cmd, g.json, result, p), exitForVerification(result, unstored))
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Level), "level", "", "how deep to look: structure (the default), content or rows")
	flags.BoolVar(&options.Offline, "offline", false, "use the destination alone")
	parsedFlag(cmd, "sample", "hash only this `SHARE` of the data files, such as 10% or 0.1", func(text string) error {
		share, err := config.ParseShare(text)
		options.Sample = float64(share)
		return err
	})
	flags.Uint64Var(&options.Seed, "seed", 0, "pick the same sample as an earlier run (default: at random)")
	flags.BoolVar(&options.Repair, "repair", false, "put lost and damaged files back, from the store's older versions or from the source")
	const asOfUsage = "with --repair, first put receipts, registrations and reports back as the store had them at this `TIME`: " +
		"RFC 3339, a date, or an age such as 2h"
	timeFlag(cmd, "as-of", asOfUsage, &options.AsOf)
	flags.BoolVar(&options.DryRun, "dry-run", false, "with --repair, say what could be put back")
	reportFlag(cmd, &options.ReportDir, reportUsage)
	levels := []string{string(verify.Structure), string(verify.Content), string(verify.Rows)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("level", cobra.FixedCompletions(levels, cobra.ShellCompDirectiveNoFileComp)))
	g.allowTemporal(cmd)
	return cmd
}

// exitForVerification lets no other failure hide damage.
func exitForVerification(result verify.Result, unstored error) error {
	someRan := slices.ContainsFunc(result.Tables, func(t verify.Table) bool { return t.Verdict != verify.Error })
	switch {
	case result.Verdict == verify.Fail:
		return exitDamage
	case unstored != nil || result.Error != "" || !someRan:
		return exitFailed
	case result.Verdict != verify.Pass:
		return exitPartial
	}
	return nil
}
