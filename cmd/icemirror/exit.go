package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery/failback"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/replicate"
	"github.com/icemirror/icemirror/verify"
)

// exitCode, as an error, ends a command that has already said what went wrong.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitPartial     exitCode = 3
	exitDamage      exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a mistake on the command line that only the command itself can see.
type usageError struct{ error }

var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

// execute runs the command line and returns the process's exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// Cobra checks flags and arguments before it calls a command, and its errors have no type.
	started := false
	noteStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)

	code, said := errors.AsType[exitCode](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		root.PrintErrln("icemirror: interrupted; run it again to carry on")
		return int(exitInterrupted)
	case said:
		return int(code)
	}
	if !started || isConfigError(err) {
		// Cobra's suggestions, and a config's several mistakes, are laid out with line breaks and tabs.
		root.PrintErrln("icemirror:", betweenBreaks.ReplaceAllStringFunc(err.Error(), printable))
	} else {
		complain(root, err.Error())
	}
	if _, misused := errors.AsType[usageError](err); misused || !started {
		root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
		return int(exitUsage)
	}
	if isConfigError(err) {
		return int(exitUsage)
	}
	return int(exitFailed)
}

func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

func isConfigError(err error) bool {
	_, inFile := errors.AsType[*config.Error](err)
	_, inSettings := errors.AsType[*app.SettingsError](err)
	return inFile || inSettings || errors.Is(err, replicate.ErrConfig) ||
		errors.Is(err, verify.ErrConfig) || errors.Is(err, selection.ErrBadArgument) ||
		errors.Is(err, report.ErrKey)
}

// exitFor gives the exit code for how the tables ended, or nil for 0.
func exitFor(outcomes []replica.Outcome) error {
	failed, leftBehind, damaged := 0, 0, false
	for _, outcome := range outcomes {
		switch outcome.Status {
		case replica.Failed:
			failed++
			damaged = damaged || outcome.Damaged
		case failback.LeftBehind:
			leftBehind++
		}
	}
	switch {
	case failed == 0:
		return nil
	case damaged:
		return exitDamage
	case failed+leftBehind == len(outcomes):
		return exitFailed
	}
	return exitPartial
}

// outcomeOf is for exitFor, where a command's results are of another type.
func outcomeOf(failed bool) replica.Outcome {
	if failed {
		return replica.Outcome{Status: replica.Failed}
	}
	return replica.Outcome{}
}
