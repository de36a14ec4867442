package main

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// consent is the flags of a command that changes roles or deletes.
type consent struct{ yes, dryRun bool }

func (c *consent) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "print what would be done and change nothing")
}

// confirm returns nil if the user says yes.
func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErrf("%s [y/N] ", question)
	answer, err := readLine(cmd.Context(), bufio.NewReader(cmd.InOrStdin()))
	if err != nil {
		return err
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	}
	if answer == "" {
		cmd.PrintErrln()
		return usageError{errors.New("nobody answered, so nothing was changed; give --yes to go ahead without being asked")}
	}
	return errors.New("nothing was changed")
}

// readLine gives up at an interrupt. At the end of the input it returns nothing, not even a line break.
func readLine(ctx context.Context, input *bufio.Reader) (string, error) {
	lines := make(chan string, 1)
	go func() {
		line, _ := input.ReadString('\n')
		lines <- line
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case line := <-lines:
		return line, nil
	}
}
