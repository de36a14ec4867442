package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/replicate"
)

type syncOutput struct {
	Tables   []replicate.Result `json:"tables"`
	DryRun   bool               `json:"dry_run,omitempty"`
	Estimate *estimate          `json:"estimate,omitempty"`
}

func newSync(g *globals) *cobra.Command {
	var dryRun bool
	var prices tariff
	cmd := &cobra.Command{
		Use:   "sync [TABLE...]",
		Short: "Bring the replicas up to date, once",
		Long: `Sync copies what each replica lacks, and then moves its pointer in the destination
catalog. It takes the configured tables, or those named. It is safe to interrupt:
the next sync carries on.`,
		Example: examples(`
# Bring every replica up to date
icemirror sync

# Only some tables
icemirror sync sales.orders 'events.*'

# See what the first copy would take and cost
icemirror sync --dry-run --rate 10Gbit/s --price-per-gb 0.02`),
		ValidArgsFunction: g.completeTables,
		PreRunE:           func(*cobra.Command, []string) error { return prices.check(dryRun) },
		RunE: func(cmd *cobra.Command, tables []string) error {
			replicator, err := replicate.Open(cmd.Context(), g.config, g.options(cmd))
			if err != nil {
				return err
			}
			run := replicator.Sync
			if dryRun {
				run = replicator.Plan
			}
			results, err := run(cmd.Context(), tables...)
			err = errors.Join(err, replicator.Close())
			switch {
			case err == nil:
				return printSync(cmd, g.json, syncOutput{results, dryRun, prices.estimate(results, dryRun)})
			case g.json || len(results) > 0 || isConfigError(err) || cmd.Context().Err() != nil:
				return err
			}
			p := page{summary: "No table was synced.", troubles: []string{err.Error()}, next: toStatus(commandLine{cmd})}
			return cmp.Or(p.print(cmd.OutOrStdout(), cmd.ErrOrStderr()), error(exitFailed))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the plan and change nothing")
	prices.register(cmd)
	g.allowTemporal(cmd)
	return cmd
}

func printSync(cmd *cobra.Command, asJSON bool, output syncOutput) error {
	typed, p := commandLine{cmd}, describeSync(output.Tables, output.DryRun)
	p.remarks = output.Estimate.lines()
	switch {
	case p.failed():
		p.next = p.afterFailure(typed)
	case output.DryRun:
		p.next = nextStep{"Next, to do it", typed.again("dry-run", rateFlag, gigabytePriceFlag, requestPriceFlag)}
	default:
		p.next = toStatus(typed)
	}
	return cmp.Or(show(cmd, asJSON, output, p), exitForSync(output.Tables))
}
