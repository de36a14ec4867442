package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
)

func newReportExport(g *globals) *cobra.Command {
	var dates periodFlags
	var keyFiles []string
	cmd := &cobra.Command{
		Use:   "export DIR --from T --to T",
		Short: "Put all that an auditor needs of a period in one folder",
		Long: `Export makes a period report, and fills a new or empty DIR with it, the unbroken
chain from the period's first report on, the public keys and a README. It then
checks the folder. If that fails, it takes the files away again and exits 4.

It needs the destination and the config's signing-key. If the key was rotated since
the period began, give each earlier public key with --key.`,
		Example: examples(`
# Export a quarter
icemirror report export q1 --from 2026-01-01 --to 2026-03-31

# The signing key was rotated during it
icemirror report export q1 --from 2026-01-01 --to 2026-03-31 --key old.key.pub`),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			span, err := dates.span()
			if err != nil {
				return err
			}
			retired, err := loadPublicKeys(keyFiles)
			if err != nil {
				return err
			}
			err = g.atSite(cmd, func(link *app.Link) error {
				exporter, err := report.NewExporter(link.Config, link.Destination.Store, args[0], retired)
				if err != nil {
					return err
				}
				return g.export(cmd, link, exporter, span)
			})
			if errors.Is(err, report.ErrExportFolder) {
				return usageError{err}
			}
			return err
		},
	}
	dates.register(cmd)
	cmd.Flags().StringArrayVar(&keyFiles, "key", nil, "the public key `FILE` of a signing key that was rotated out (repeats)")
	return cmd
}

func (g *globals) export(cmd *cobra.Command, link *app.Link, exporter *report.Exporter, span report.Span) error {
	var built *report.Report
	end := link.Display.Begin("exporting")
	exported, err := exporter.Export(cmd.Context(), func() (_ *report.Report, extent report.Extent, err error) {
		built, extent, err = buildPeriod(cmd.Context(), link, span, nil)
		if err == nil && built.Error != "" {
			err = errors.New(built.Error)
		}
		return built, extent, errors.Join(err, cmd.Context().Err())
	})
	end()
	link.Display.Clear()
	if err != nil {
		return fmt.Errorf("nothing was exported: %w", err)
	}
	if g.json {
		err = printJSON(cmd, exported)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), describeExport(exported))
	}
	switch {
	case err != nil:
		return err
	case exported.Check.Verdict == report.Fail:
		cmd.PrintErrln("icemirror: nothing was exported, because the period's reports failed their check; " +
			"`icemirror report period` still sums up what is there")
		return exitDamage
	}
	return concludePeriod(cmd, built)
}

func describeExport(exported report.Exported) string {
	if exported.Check.Verdict == report.Fail {
		return describeCheck(exported.Check)
	}
	return fmt.Sprintf("The period: %s. %s\n\nThe files: %s\nExported to %s. Give the auditor the keys' fingerprints by another route.\n",
		exported.Verdict, exported.Summary, describeCheck(exported.Check), printable(exported.Folder))
}
