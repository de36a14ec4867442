package main

import (
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/access"
	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/replica"
)

type accessOutput = app.Output[*access.Result]

func newAccess(g *globals) *cobra.Command {
	return newParent("access", "Compare and apply the grants that were recorded from the source",
		examples("icemirror access diff\nicemirror access apply --dry-run"), newAccessDiff(g), newAccessApply(g))
}

func newAccessDiff(g *globals) *cobra.Command {
	var flags commandFlags
	cmd := &cobra.Command{
		Use:   "diff [TABLE...]",
		Short: "Show who would lack access after a failover, and who has more than at the source",
		Long: `Diff compares the grants on each replica with those that "sync" or "run" last recorded
from the source. It needs only the destination, and changes nothing. A table fails
if its access differs, or cannot be told.`,
		Example: examples(`
# See who would lack access after a failover
icemirror access diff

# Keep the answer for one namespace as a report
icemirror access diff 'sales.*' --report reports`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			return g.atSite(cmd, func(link *app.Link) error {
				if err := link.CheckAccessOn(); err != nil {
					return err
				}
				return carryOut(cmd, link, link.AccessDiff(flags.reportDir != ""), tables, view[*access.Result]{flags, g.json, "", describeAccess})
			})
		},
	}
	reportFlag(cmd, &flags.reportDir, "leave a report at the destination, and in `DIR`")
	return cmd
}

func newAccessApply(g *globals) *cobra.Command {
	var flags commandFlags
	var skipSource bool
	cmd := &cobra.Command{
		Use:   "apply [TABLE...]",
		Short: "Grant on the replicas what the source grants, and follow its revocations",
		Long: `Apply makes the source's grants on each replica, through access.principals, and revokes
those of its own that the source no longer gives. It leaves everyone else's alone, and
gives writes only on promoted tables. A grant with a filter is reported, and not made.

If the source answers, its grants are recorded first. If not, the last record counts.`,
		Example: examples(`
# See what would be granted and revoked
icemirror access apply --dry-run

# The source is down: go by the last record
icemirror access apply --without-source`),
		ValidArgsFunction: g.completeTables,
		RunE: func(cmd *cobra.Command, tables []string) error {
			return g.atSite(cmd, func(link *app.Link) error {
				if err := link.CheckAccessOn(); err != nil {
					return err
				}
				command := link.AccessApply()
				if skipSource {
					command.NoSource = replica.ErrNotAsked
				}
				return carryOut(cmd, link, command, tables, view[*access.Result]{flags, g.json, "Change these grants?", describeAccess})
			})
		},
	}
	flags.registerForRoles(cmd)
	cmd.Flags().BoolVar(&skipSource, "without-source", false, "go by the last record, even if the source would answer")
	return cmd
}

func describeAccess(output accessOutput, typed commandLine) *page {
	p := &page{}
	for _, table := range output.Tables {
		e := entryOf(table.Outcome, output.DryRun)
		if table.Status == replica.Failed && table.Trouble() == "" {
			e.status, e.urgency = "differs", unfinished
			p.next = nextStep{"Next, to see which of the differences icemirror can mend", typed.forSame("access apply", "--dry-run")}
		}
		e.addDifferences(table, output.DryRun)
		p.add(e)
	}
	if typed.cmd.Name() == "apply" && p.has(unfinished) {
		p.next = nextStep{"Next, see to the remaining differences yourself, and then run", typed.forSame("access diff")}
	}
	return p
}

// addDifferences says how a table's grants stand, and what was changed.
func (e *entry) addDifferences(result *access.Result, dryRun bool) {
	prefix := "access: "
	if dryRun {
		prefix = "access, in the plan: "
	}
	e.note(prefix, result.Changed()...)
	e.note("access, at promotion: ", result.HeldBack()...)
	for _, finding := range result.Findings() {
		// The table's own problem follows the list.
		if finding.Message != e.problem {
			e.warn(finding.Code+": ", finding.Message)
		}
	}
}

// addGrants is addDifferences for another command's result, which is nil with access off. It reports whether there is a gap.
func (e *entry) addGrants(result *access.Result, dryRun bool) (gap bool) {
	if result == nil {
		return false
	}
	e.addDifferences(result, dryRun)
	if result.Status != replica.Failed {
		return false
	}
	e.raise(unfinished)
	return true
}

// addAccessGaps keeps a command that went well from reading as all done, while people cannot use its tables.
func (p *page) addAccessGaps(tables []string, typed commandLine) {
	if len(tables) > 0 {
		p.caveat("Access is not as it should be", tables)
		p.next = nextStep{"Next, to set the grants right", typed.forAll("access apply")}
	}
}
