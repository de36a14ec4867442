package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// asCommand makes the test binary act as icemirror, for tests that need a process of its own.
const asCommand = "ICEMIRROR_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// process returns icemirror as a child process, not yet started.
func process(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

// outcome is what a command line gave.
type outcome struct {
	code           int
	stdout, stderr string
}

// invoke runs a command line in this process, with the given standard input.
func invoke(ctx context.Context, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := execute(ctx, root)
	return outcome{code, stdout.String(), stderr.String()}
}

// expect runs a command line, and fails the test unless it exits with code.
func expect(t *testing.T, code int, args ...string) outcome {
	t.Helper()
	got := invoke(t.Context(), "", args...)
	if got.code != code {
		t.Fatalf("icemirror %s: exit %d, want %d\n%s%s", strings.Join(args, " "), got.code, code, got.stdout, got.stderr)
	}
	return got
}

var padding = regexp.MustCompile(` {2,}`)

// has reports whether either stream has the words, however wide the columns are.
func (o outcome) has(words string) bool {
	return strings.Contains(padding.ReplaceAllString(o.stdout+o.stderr, "  "), padding.ReplaceAllString(words, "  "))
}

// says fails the test unless the output, on either stream, has all the words.
func (o outcome) says(t *testing.T, words ...string) outcome {
	t.Helper()
	for _, word := range words {
		if !o.has(word) {
			t.Errorf("%q is not in:\n%s%s", word, o.stdout, o.stderr)
		}
	}
	return o
}

func decode[T any](t *testing.T, o outcome) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &value); err != nil {
		t.Fatalf("%v in: %s", err, o.stdout)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
