// Package script runs the programs that a config names: a drill's check, and hooks.
package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const maxOutput = 16 << 10

// ErrNotStarted tells a program that never ran from one that failed.
var ErrNotStarted = errors.New("could not be started")

// Script is one run of a user's program. No shell reads any of it.
type Script struct {
	// Args are the program and its arguments.
	Args []string
	// Env adds to this process's environment. Names come from whoever made a table, so they travel only here and in Input.
	Env     []string
	Input   []byte
	Timeout time.Duration
}

// Run returns the start of what the program printed, also if it failed.
func (s Script) Run(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	cmd := exec.CommandContext(limited, s.Args[0], s.Args[1:]...)
	cmd.Env = append(os.Environ(), s.Env...)
	cmd.Stdin = bytes.NewReader(s.Input)
	var out output
	cmd.Stdout, cmd.Stderr = &out, &out
	// A child of the program may outlive it and keep its output open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return out.String(), nil
	case cmd.ProcessState == nil:
		return "", fmt.Errorf("%w: %w", ErrNotStarted, err)
	case ctx.Err() != nil:
		err = errors.New("it was interrupted")
	case limited.Err() != nil:
		err = fmt.Errorf("it was stopped after %s", s.Timeout)
	}
	return out.String(), err
}

// output keeps the start of what a program prints.
type output struct {
	kept    []byte
	dropped bool
}

func (o *output) Write(p []byte) (int, error) {
	room := min(len(p), maxOutput-len(o.kept))
	o.kept = append(o.kept, p[:room]...)
	o.dropped = o.dropped || room < len(p)
	return len(p), nil
}

// String ends a text that was cut at a whole line, since half a secret would not be recognised and hidden.
func (o *output) String() string {
	text := string(o.kept)
	if o.dropped {
		text = text[:strings.LastIndexByte(text, '\n')+1] + "(further output is left out)"
	}
	return strings.ToValidUTF8(strings.TrimSpace(text), "\uFFFD")
}
