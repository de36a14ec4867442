package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icemirror/icemirror/internal/replica"
)

// commandLine is the command as it was typed. It makes others that can be pasted into a shell.
type commandLine struct{ cmd *cobra.Command }

// again is the same command, less the named flags. It asks before it acts, even if this one did not.
func (c commandLine) again(without ...string) string { return c.againWith(nil, without...) }

// againWith is again with further flags.
func (c commandLine) againWith(flags []string, without ...string) string {
	var typed []string
	c.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "yes" && flag.Name != "config" && !slices.Contains(without, flag.Name) {
			typed = append(typed, wordsOf(flag)...)
		}
	})
	return c.join(c.cmd.CommandPath(), c.tables(), append(typed, flags...))
}

func wordsOf(flag *pflag.Flag) (words []string) {
	name := "--" + flag.Name
	if list, repeats := flag.Value.(pflag.SliceValue); repeats {
		for _, value := range list.GetSlice() {
			words = append(words, name, value)
		}
		return words
	}
	switch value := flag.Value.String(); {
	case flag.NoOptDefVal == "":
		return []string{name, value}
	case value == flag.NoOptDefVal:
		return []string{name}
	default:
		return []string{name + "=" + value}
	}
}

func (c commandLine) tables() []string { return c.cmd.Flags().Args() }

// forTables is another command, on the same config.
func (c commandLine) forTables(command string, tables []string, flags ...string) string {
	return c.join("icemirror "+command, tables, flags)
}

// forSame is another command, for the tables that this one was given.
func (c commandLine) forSame(command string, flags ...string) string {
	return c.forTables(command, c.tables(), flags...)
}

// forAll is another command, for all of the config's tables.
func (c commandLine) forAll(command string) string {
	return c.forTables(command, nil)
}

// withConfig completes a command that is quoted already.
func (c commandLine) withConfig(command string) string { return c.join(command, nil, nil) }

func (c commandLine) join(command string, tables, flags []string) string {
	if config := c.cmd.Flag("config"); config.Changed {
		flags = slices.Concat(flags, []string{"-c", config.Value.String()})
	}
	words := slices.Concat(tables, flags)
	if slices.ContainsFunc(tables, func(table string) bool { return strings.HasPrefix(table, "-") }) {
		words = slices.Concat(flags, []string{"--"}, tables)
	}
	for _, word := range words {
		if word == "" {
			command += " ''"
		} else {
			command += " " + replica.Argument(word)
		}
	}
	return command
}
