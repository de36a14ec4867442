//go:build interop

package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/icemirror/icemirror/internal/test/testbed"
)

// endOfBlock is printed after each block of commands.
const endOfBlock = "<end of block>"

// step is a block of commands, and the lines that the page shows of its output.
type step struct {
	commands, shown string
}

func TestTheTutorialWorksAsPrinted(t *testing.T) {
	page := strings.NewReplacer(
		"127.0.0.1:9000", testbed.FreeAddress(t).String(),
		"127.0.0.1:9100", testbed.FreeAddress(t).String(),
	).Replace(read(t, "docs/tutorial.md"))
	var steps []step
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			steps = append(steps, step{commands: text})
		case "text":
			steps[len(steps)-1].shown = text
		default:
			t.Fatalf("a block of %q would be neither run nor compared", language)
		}
	}
	var script strings.Builder
	for _, step := range steps {
		script.WriteString(step.commands + "echo '" + endOfBlock + "'\n")
	}
	outputs := strings.Split(runInShell(t, script.String()), endOfBlock)
	for i, step := range steps {
		t.Logf("%s%s", step.commands, outputs[i])
		if !patternOf(step.shown).MatchString(outputs[i]) {
			t.Errorf("the page shows this output instead:\n%s", step.shown)
		}
	}
}

// patternOf matches output that has these whole lines in order, however they are aligned. An ellipsis stands for any text.
func patternOf(shown string) *regexp.Regexp {
	pattern := "(?m)"
	for line := range strings.Lines(shown) {
		words := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
		pattern += "^ *" + strings.ReplaceAll(words, "…", ".*") + " *$(?s:.*)"
	}
	return regexp.MustCompile(pattern)
}

// runInShell runs a script in an empty folder, with the programs that the tutorial asks for, and returns its output.
func runInShell(t *testing.T, script string) string {
	t.Helper()
	home, bin := t.TempDir(), t.TempDir()
	must(t, os.Symlink(testbed.Binary(t), filepath.Join(bin, "icemirror")))
	must(t, os.Symlink(testbed.Tool(t, "minio"), filepath.Join(bin, "minio")))
	path := strings.Join([]string{bin, filepath.Dir(testbed.Python(t)), os.Getenv("PATH")}, ":")

	shell := testbed.Command("bash", "-eu", "-c", script)
	shell.Dir = home
	shell.Env = append(shell.Env, "HOME="+home, "PATH="+path)
	// The testbed installs no bytecode, and compiling PyIceberg at each start would take most of the test's time.
	shell.Env = append(shell.Env, "PYTHONDONTWRITEBYTECODE=", "PYTHONPYCACHEPREFIX="+t.TempDir())
	var output strings.Builder
	shell.Stdout, shell.Stderr = &output, &output
	must(t, shell.Start())
	// A script that fails or hangs leaves its servers running.
	killAll := func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	defer killAll()
	defer time.AfterFunc(5*time.Minute, killAll).Stop()
	if err := shell.Wait(); err != nil {
		t.Fatalf("the shell ended with %v:\n%s", err, &output)
	}
	return output.String()
}
