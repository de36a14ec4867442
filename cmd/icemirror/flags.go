package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
)

// parsedValue is pflag's Func, but remembers its text, so that the command can be printed again.
type parsedValue struct {
	text  string
	parse func(string) error
}

func (v *parsedValue) String() string { return v.text }
func (v *parsedValue) Type() string   { return "func" }

func (v *parsedValue) Set(text string) error {
	v.text = text
	return v.parse(text)
}

func parsedFlag(cmd *cobra.Command, name, usage string, parse func(string) error) {
	cmd.Flags().Var(&parsedValue{parse: parse}, name, usage)
}

// timeFlag takes a time, a date or an age. It remembers an age as the time that it
// meant, so that the command printed after a dry run does what the dry run showed.
func timeFlag(cmd *cobra.Command, name, usage string, into *time.Time) {
	value := &parsedValue{}
	value.parse = func(text string) (err error) {
		*into, err = recovery.ParseTime(text, time.Now())
		if age, notAnAge := config.ParseDuration(text); notAnAge == nil && age > 0 {
			value.text = into.UTC().Format(time.RFC3339Nano)
		}
		return err
	}
	cmd.Flags().Var(value, name, usage)
}

// reportFlag names a local folder for the report.
func reportFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVar(into, "report", "", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("report"))
}

const reportUsage = "also write the report to `DIR`"

// commandFlags are those of a command that changes roles or deletes.
type commandFlags struct {
	consent
	reportDir, reason string
}

func (f *commandFlags) register(cmd *cobra.Command) {
	f.consent.register(cmd)
	reportFlag(cmd, &f.reportDir, reportUsage)
}

// registerForRoles is register for a command whose report says who ran it, and why.
func (f *commandFlags) registerForRoles(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().StringVar(&f.reason, "reason", "", "the `TEXT` that the report gives as the reason, such as an incident's number")
}
