package main

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

func newReport(g *globals) *cobra.Command {
	return newParent("report", "Check signed reports, or sum up and export the evidence of a period",
		examples("icemirror report period --from 2026-01-01 --to 2026-03-31\nicemirror report check reports --key audit.key.pub"),
		newReportPeriod(g), newReportExport(g), newReportCheck(g))
}

func newReportCheck(g *globals) *cobra.Command {
	var keyFiles []string
	cmd := &cobra.Command{
		Use:   "check DIR|FILE --key FILE.pub",
		Short: "Check that reports are signed, unedited and all there",
		Long: `Check tests each report in DIR against its signature, its page and the report
before it, and exits 4 if any was edited, swapped or removed. DIR is a folder
that --report wrote to, an export, or WAREHOUSE/_icemirror/reports, which has them all.

Given one report's .json or .html FILE, it tests that report against its signature
and its page, which must lie beside it. That says nothing of the other reports.

It needs no config file. For a DIR in a cloud, it takes the destination's storage
settings from one if there is one.`,
		Example: examples(`
# Check a folder of reports
icemirror report check reports --key audit.key.pub

# Check one report
icemirror report check reports/00000042-verify-k3xq7b2m.html --key audit.key.pub

# Check all that the destination has, across a change of key
icemirror report check s3://acme-dr/warehouse/_icemirror/reports --key old.pub --key new.pub`),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, err := loadPublicKeys(keyFiles)
			if err != nil {
				return err
			}
			checked, err := g.checkReports(cmd, args[0], keys)
			if err != nil {
				return err
			}
			if g.json {
				err = printJSON(cmd, checked)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), describeCheck(checked))
			}
			if err == nil && checked.Verdict == report.Fail {
				return exitDamage
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&keyFiles, "key", nil, "a public key `FILE` that may have signed the reports (repeats)")
	cobra.CheckErr(cmd.MarkFlagRequired("key"))
	return cmd
}

func loadPublicKeys(files []string) (keys []ed25519.PublicKey, _ error) {
	for _, file := range files {
		key, err := report.LoadPublicKey(file)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (g *globals) checkReports(cmd *cobra.Command, folder string, keys []ed25519.PublicKey) (checked report.Checked, err error) {
	cfg := config.Default()
	switch scheme := uri.Parse(folder).Scheme; {
	case scheme == "":
		folder, err = filepath.Abs(folder)
	case scheme != uri.File:
		if g.hasConfig(cmd) {
			cfg, err = config.LoadStorage(g.config)
		}
	}
	if err != nil {
		return checked, err
	}
	folder = strings.TrimRight(folder, "/")
	path, check := folder, report.Check
	if info, err := os.Stat(path); report.IsFile(path) && (err != nil || !info.IsDir()) {
		folder, check = uri.Dir(path), report.CheckOne
	}
	cfg.Destination = config.Destination{Storage: cfg.Destination.Storage, Warehouse: folder}
	// A REST catalog may vend the only credentials for its warehouse.
	if whole, err := config.LoadDestination(g.config); err == nil && whole.Destination.Catalog["type"] == "rest" &&
		uri.Parse(folder).Scheme != uri.File && uri.Within(folder, whole.Destination.Warehouse) {
		cfg.Destination = whole.Destination
	}
	err = withLink(cmd.Context(), cfg, g.linkOptions(cmd), func(link *app.Link) (err error) {
		defer link.Display.Begin("checking the reports")()
		checked, err = check(cmd.Context(), link.Destination.Store, path, keys)
		return err
	}, withoutState, withoutSource)
	return checked, err
}

func checkInWords(checked report.Checked) string {
	switch {
	case checked.Verdict == report.Fail:
		return "Do not rely on what was checked until the problems are explained."
	case checked.Verdict == report.Incomplete:
		return "Nothing shows a change, but the notices say what could not be checked."
	case checked.Subject == report.OneReport:
		return "It is signed, and neither it nor its page was edited."
	case checked.Subject == report.AnExport:
		return "Each is signed and unedited, and the chain is whole from the period's first report to the period report."
	}
	return "Each is signed and unedited, and the chain is whole from its first report to its head."
}

func describeCheck(checked report.Checked) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: checked %s. %s\n", checked.Verdict, english.Plural(checked.Reports, "report", ""), checkInWords(checked))
	for _, f := range checked.Findings {
		fmt.Fprintf(&out, "  %s: %s: %s\n", f.Severity, printable(cmp.Or(f.Path, "the folder")), printable(f.Message))
	}
	headLabel, what := "Head: report", "A chain"
	if checked.Subject == report.OneReport {
		headLabel, what = "Report", "One report alone"
	}
	for _, head := range checked.Heads {
		if checked.Subject == report.AnExport {
			fmt.Fprintf(&out, "\nThis is an export, and covers reports %d to %d.", head.First, head.Number)
		}
		fmt.Fprintf(&out, "\n%s %d of %s, %s\n", headLabel, head.Number, printable(head.Warehouse), head.Time.Format(time.RFC3339))
		fmt.Fprintf(&out, "  sha256 %s\n", head.SHA256)
	}
	for _, key := range checked.Keys {
		fmt.Fprintf(&out, "Key that signed %s\n  sha256 %s\n", english.Plural(key.Reports, "report", ""), key.SHA256)
	}
	fmt.Fprintf(&out, "\n%s cannot show\n  - %s\n", what, strings.Join(checked.CannotShow, "\n  - "))
	return out.String()
}
