package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/demo"
)

func newDemo(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "See it work on local disk, with no set-up",
		Long: `Demo makes a small warehouse in DIR (./icemirror-demo by default), replicates and
verifies it, and runs a drill. It then takes the source down, promotes the replicas,
writes to one, and fails back. It leaves a working config file and signed reports there.

DIR must be new, empty, or from an earlier demo, whose files are then replaced.`,
		Example: examples(`
# Make the demo in ./icemirror-demo
icemirror demo

# Or in a folder of your choice
icemirror demo /tmp/demo`),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, out := "icemirror-demo", cmd.OutOrStdout()
			if len(args) > 0 {
				folder = args[0]
			}
			story, err := demo.Run(cmd.Context(), folder, func(step demo.Step) {
				if g.json {
					return
				}
				fmt.Fprintf(out, "%-10s %s (%.2f s)\n", step.Name, printable(step.Summary), step.Seconds)
				for _, note := range step.Notes {
					fmt.Fprintf(out, "%-10s   %s\n", "", printable(note))
				}
			})
			switch {
			case errors.Is(err, demo.ErrFolder):
				return usageError{err}
			case err != nil:
				return err
			case g.json:
				return printJSON(cmd, story)
			}
			fmt.Fprintf(out, "\nThe config is in %s. Try next:\n", printable(story.Config))
			for _, next := range story.Next {
				fmt.Fprintf(out, "\n  # %s\n  %s\n", next.Purpose, printable(next.Command))
			}
			fmt.Fprintf(out, "\nThe signed report is in %s\n", printable(story.Report))
			return nil
		},
	}
}
