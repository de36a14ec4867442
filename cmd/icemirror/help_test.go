package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const commandsPage = "../../docs/reference/commands.md"

// withDescendants leaves out hidden commands.
func withDescendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, withDescendants(child)...)
		}
	}
	return all
}

var shellWord = regexp.MustCompile(`'[^']*'|\S+`)

func TestEveryCommandHasATaskAndExamplesThatParse(t *testing.T) {
	root := newRoot()
	for _, cmd := range withDescendants(root) {
		if cmd.Parent() == root && cmd.GroupID == "" && cmd.Name() != "version" {
			t.Errorf("%s is listed under no task", cmd.Name())
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			line, _, _ = strings.Cut(line, " > ")
			words := shellWord.FindAllString(line, -1)
			if len(words) == 0 || words[0] == "#" {
				continue
			}
			for i, word := range words {
				words[i] = strings.Trim(word, "'")
			}
			if err := parseWords(words[1:]); err != nil || words[0] != "icemirror" {
				t.Errorf("the example %q: %v", line, err)
			}
		}
	}
}

func TestCommandsPageIsCurrent(t *testing.T) {
	want := commandsMarkdown(newRoot())
	if *updateRecords {
		must(t, os.WriteFile(commandsPage, []byte(want), 0o600))
	}
	got, err := os.ReadFile(commandsPage)
	must(t, err)
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("run `go test ./cmd/icemirror -run TestCommandsPage -update` (-page +commands):\n%s", diff)
	}
}

const commandsIntroduction = `# Commands

<!-- Generated from the commands by: go test ./cmd/icemirror -run TestCommandsPage -update -->

` + "`icemirror COMMAND --help`" + ` prints the same. A TABLE is a name or a pattern, as in the [config](config.md); quote a pattern for the shell.
Where TABLE is optional, leaving it out means all of the config's tables. Scripts should use the [JSON and the exit codes](json.md).
`

func commandsMarkdown(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(commandsIntroduction + "\n| Task | Command | What it does |\n|---|---|---|\n")
	task := "?"
	for _, cmd := range root.Commands() {
		if cmd.Hidden {
			continue
		}
		cell := ""
		if cmd.GroupID != task {
			task, cell = cmd.GroupID, cmd.GroupID
		}
		fmt.Fprintf(&page, "| %s | [`%s`](#%[2]s) | %s |\n", cell, cmd.Name(), cmd.Short)
	}
	page.WriteString("\nEvery command takes these flags.\n" + flagsMarkdown(root.PersistentFlags()))
	for _, cmd := range withDescendants(root)[1:] {
		name := strings.TrimPrefix(cmd.CommandPath(), "icemirror ")
		fmt.Fprintf(&page, "\n%s %s\n\n%s.\n", strings.Repeat("#", len(strings.Fields(name))+1), name, cmd.Short)
		if cmd.HasSubCommands() {
			continue
		}
		fmt.Fprintf(&page, "\n```text\n%s\n```\n", strings.TrimSpace(cmd.UseLine()+"\n\n"+cmd.Long))
		fmt.Fprintf(&page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		page.WriteString(flagsMarkdown(cmd.LocalFlags()))
	}
	return page.String()
}

// flagInProse keeps a page from showing a flag's two hyphens as a dash.
var flagInProse = regexp.MustCompile(`--[a-z][a-z0-9-]*`)

func flagsMarkdown(flags *pflag.FlagSet) string {
	if !flags.HasAvailableFlags() {
		return ""
	}
	table := "\n| Flag | Meaning |\n|---|---|\n"
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		usage = strings.NewReplacer("|", `\|`, "*", `\*`).Replace(flagInProse.ReplaceAllString(usage, "`$0`"))
		switch flag.DefValue {
		case "", "false", "0", "[]":
		default:
			usage += " (default `" + flag.DefValue + "`)"
		}
		table += fmt.Sprintf("| `%s` | %s |\n", name, usage)
	})
	return table
}
