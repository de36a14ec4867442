package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/doctor"
	"github.com/icemirror/icemirror/internal/rehearse"
)

type doctorOutput struct {
	OK     bool             `json:"ok"`
	Checks []doctor.Finding `json:"checks"`
}

var errNoTimeout = usageError{errors.New("--timeout must be more than 0, as in 10s")}

func newDoctor(g *globals) *cobra.Command {
	var d doctor.Doctor
	var flags rehearseFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, both sides and every table, before anything is copied",
		Long: `Doctor checks the config, reach and permissions on both sides, whether the
destination's writes are conditional, and which tables would be refused. Each
failure says how to fix it.

It also says which of drill, promote and failback this set-up could not do.
It only reads the source. At the destination it writes a few small files and an
empty table, and removes them again.

With --rehearse it makes a throwaway table in that namespace at the source, takes
it through sync, verify, drill, restore, promote, failback and prune, checks its
rows at each step, and removes it from both sides. It asks before it writes.`,
		Example: "  icemirror doctor\n  icemirror doctor --rehearse scratch --dry-run\n  icemirror doctor --rehearse scratch --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if d.Timeout <= 0 {
				return errNoTimeout
			}
			if err := flags.check(cmd); err != nil {
				return err
			}
			cfg, err := config.Load(g.config)
			if err != nil {
				return err
			}
			if flags.namespace != nil {
				return flags.run(cmd, cfg, rehearse.Options{Timeout: d.Timeout, Link: g.quietOptions(cmd)}, g.json)
			}
			output, err := g.runDoctor(cmd, cfg, d)
			if err == nil && g.json {
				err = printJSON(cmd, output)
			}
			if err == nil && !output.OK {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&d.ReadOnly, "read-only", false, "leave out the checks that write to the destination")
	cmd.Flags().DurationVar(&d.Timeout, "timeout", 10*time.Second, "how long each probe may take")
	flags.register(cmd)
	return cmd
}

// quietOptions log only with --verbose, since doctor's findings say the same.
func (g *globals) quietOptions(cmd *cobra.Command) app.Options {
	if g.verbose {
		return g.linkOptions(cmd)
	}
	return app.Options{}
}

// withDoctor opens both sides for d. A fault in the state file is a finding, and no reason to stop.
func (g *globals) withDoctor(cmd *cobra.Command, cfg *config.Config, d doctor.Doctor, work func(doctor.Doctor) error) error {
	return withLink(cmd.Context(), cfg, g.quietOptions(cmd), func(link *app.Link) error {
		d.Config, d.Engine, d.Selector = cfg, link.Engine, link.Selector
		d.Warnings, d.Grants = link.Warnings(), link.Grants
		return work(d)
	}, withoutState, withoutLocks)
}

// runDoctor prints each finding as it is made, unless JSON was asked for.
func (g *globals) runDoctor(cmd *cobra.Command, cfg *config.Config, d doctor.Doctor) (doctorOutput, error) {
	ctx, output := cmd.Context(), doctorOutput{OK: true}
	d.Report = func(finding doctor.Finding) {
		output.Checks = append(output.Checks, finding)
		output.OK = output.OK && finding.Status != doctor.Failed
		if !g.json && ctx.Err() == nil {
			printFinding(cmd.OutOrStdout(), finding)
		}
	}
	err := g.withDoctor(cmd, cfg, d, func(d doctor.Doctor) error {
		d.Run(ctx)
		return ctx.Err()
	})
	if err == nil && !g.json {
		err = printCounts(cmd.OutOrStdout(), output.Checks)
	}
	return output, err
}

func printCounts(out io.Writer, findings []doctor.Finding) error {
	counts := map[doctor.Status]int{}
	for _, finding := range findings {
		counts[finding.Status]++
	}
	_, err := fmt.Fprintf(out, "\n%s, %s, %d skipped\n",
		english.Plural(counts[doctor.Failed], "failure", ""), english.Plural(counts[doctor.Warning], "warning", ""), counts[doctor.Skipped])
	return err
}

func printFinding(out io.Writer, finding doctor.Finding) {
	const row = "%-8s %-24s %s\n"
	subject := finding.Check
	if finding.Table != "" {
		subject = printable(finding.Table)
	}
	fmt.Fprintf(out, row, finding.Status, subject, printable(finding.Detail))
	if finding.Fix != "" {
		fmt.Fprintf(out, row, "", "", "fix: "+printable(finding.Fix))
	}
}
