package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var quotedCommand = regexp.MustCompile("`icemirror ([^`]+)`")

// TestPrintedCommandsParse wants each command that a message of recovery or replication names to have its arguments.
func TestPrintedCommandsParse(t *testing.T) {
	found := 0
	for _, folder := range []string{"recovery", "replica", "replication", "doctor"} {
		must(t, filepath.WalkDir(filepath.Join("../../internal", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			for _, command := range commandsIn(stringsOf(t, path), quotedCommand) {
				found++
				if err := parseCommand(command); err != nil {
					t.Errorf("%s: `icemirror %s`: %v", path, command, err)
				}
			}
			return nil
		}))
	}
	if found == 0 {
		t.Error("no message names a command")
	}
}

// stringsOf gives a Go file's strings, one to a line.
func stringsOf(t *testing.T, path string) string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	must(t, err)
	var lines []string
	ast.Inspect(file, func(node ast.Node) bool {
		if text := joined(node); strings.Contains(text, "`") {
			lines = append(lines, text)
			return false
		}
		return true
	})
	return strings.Join(lines, "\n")
}

// joined adds strings up, with a word for each part that is computed.
func joined(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value)
		return text
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return joined(node.X) + joined(node.Y)
		}
	}
	return "%s"
}

func parseCommand(command string) error {
	if strings.HasPrefix(command, "%") {
		return nil
	}
	return parseWords(strings.Fields(strings.ReplaceAll(command, "TIME", "0s")))
}

// parseWords holds a command line, without the program's name, against the real commands and flags.
func parseWords(words []string) error {
	cmd, rest, err := newRoot().Find(words)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}
