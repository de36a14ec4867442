package main

import (
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/config/draft"
	"github.com/icemirror/icemirror/internal/config/policy"
	"github.com/icemirror/icemirror/internal/doctor"
)

// namesShown is how many of a namespace's tables init names.
const namesShown = 8

// printSetUp writes all that comes before doctor's findings.
func printSetUp(out io.Writer, output initOutput, allPolicies string) {
	printLeftOut(out, output.LeftOut)
	printSourceTables(out, output.Tables, output.Unlisted)
	fmt.Fprintln(out, "Written:")
	printLines(out, output.Written...)
	fmt.Fprintln(out)
	if len(output.Policies) > 0 {
		fmt.Fprintf(out, "Replication needs these access policies. `%s` also prints those for audits and recoveries.\n\n", allPolicies)
		printPolicies(out, output.Policies)
	}
}

func printLeftOut(out io.Writer, keys []draft.LeftOut) {
	if len(keys) == 0 {
		return
	}
	fmt.Fprintln(out, "Left out, since icemirror does not use them:")
	for _, key := range keys {
		printLines(out, key.File+": "+key.Key)
	}
	fmt.Fprintln(out)
}

// printSourceTables writes a line for each namespace. The entries are sorted by namespace.
func printSourceTables(out io.Writer, entries []doctor.Entry, unlisted string) {
	if len(entries) > 0 {
		fmt.Fprintln(out, "The source has:")
	} else if unlisted == "" {
		fmt.Fprintln(out, "The source lists no tables.")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for len(entries) > 0 {
		namespace, selected := entries[0].Namespace, 0
		var names []string
		for ; len(entries) > 0 && entries[0].Namespace == namespace; entries = entries[1:] {
			name := strings.TrimPrefix(entries[0].Name, namespace+".")
			if entries[0].Foreign != "" {
				name += " (" + entries[0].Foreign + ")"
			}
			if entries[0].Selected {
				selected++
			}
			names = append(names, printable(name))
		}
		list := strings.Join(names[:min(len(names), namesShown)], ", ")
		if len(names) > namesShown {
			list += fmt.Sprintf(" and %d more", len(names)-namesShown)
		}
		fmt.Fprintf(table, "  %s\t%d of %s selected\t%s\n", printable(namespace), selected, english.Plural(len(names), "table", ""), list)
	}
	_ = table.Flush()
	if unlisted != "" {
		fmt.Fprintln(out, "The source could not be listed:", printable(unlisted))
	}
	fmt.Fprintln(out)
}

func printPolicies(out io.Writer, policies []policy.Policy) {
	if len(policies) == 0 {
		fmt.Fprintln(out, "No side is known to be in an object store, and local disk has no policies.")
	}
	for _, p := range policies {
		fmt.Fprintf(out, "# At the %s: %s", p.Side, path.Base(p.File))
		if len(p.Unfilled) > 0 {
			fmt.Fprintf(out, " (fill in %s)", english.WordSeries(p.Unfilled, "and"))
		}
		fmt.Fprintf(out, "\n%s\n", p.Text)
	}
}

func printNextSteps(out io.Writer, output initOutput) {
	if output.Doctor != nil {
		fmt.Fprintln(out)
	}
	var unset []string
	for _, v := range output.Variables {
		switch {
		case v.Differs:
			fmt.Fprintf(out, "%s was already set, and was used in place of %s.\n", v.Name, printable(v.Holds))
		case !v.Set && v.Holds != "":
			unset = append(unset, v.Name+": "+v.Holds)
		case !v.Set:
			unset = append(unset, v.Name)
		}
	}
	if len(unset) > 0 {
		fmt.Fprintln(out, "The config holds no secret. Set these environment variables first:")
		printLines(out, unset...)
	}
	switch {
	case output.Doctor == nil:
		fmt.Fprintln(out, "Without them, doctor could not check the set-up.")
	case !output.Doctor.OK:
		fmt.Fprintln(out, "Mend the failures above, in the config or in the rights of its credentials.")
	}
	fmt.Fprintln(out, "Next:", printable(output.Next))
}
