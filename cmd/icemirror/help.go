package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func init() {
	// Help lists each group's commands in the order in which they are used.
	cobra.EnableCommandSorting = false
}

// addGroup lists commands under the task that they serve.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// examples indents a command's examples as cobra does the rest of its help.
func examples(text string) string {
	return strings.ReplaceAll("  "+strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "), "\n  \n", "\n\n")
}

// newParent is a command that only holds others.
func newParent(use, short, example string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: example,
		// Cobra takes a mistyped subcommand for a request for help, and exits 0, unless the parent can run.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}
