//go:build interop

package main

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/audit/report"
)

func TestTheDocumentedChecksWorkWithoutIcemirror(t *testing.T) {
	pair, _ := audited(t)
	page, err := os.ReadFile("../../docs/guides/audit.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "## Checking without icemirror")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, 2)
	if len(blocks) != 2 {
		t.Fatalf("found %d scripts", len(blocks))
	}
	one := func(pattern string) string {
		found, err := filepath.Glob(pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("%s: %v", pattern, err)
		}
		return found[len(found)-1]
	}
	newest := one(filepath.Join(pair.Folder, "reports", "*.json"))
	replica := one(strings.TrimPrefix(pair.Destination.Warehouse, "file://") + "/sales/orders-*")
	run := func(script string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = pair.Folder, append(os.Environ(), "REPORT="+newest, "REPLICA="+replica)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for _, c := range []struct{ script, file string }{
		{blocks[0][1], newest},
		{blocks[0][1], strings.TrimSuffix(newest, "json") + "html"},
		{blocks[0][1], one(filepath.Join(pair.Folder, "reports", "00000001-*.json"))},
		{blocks[1][1], one(replica + "/data/*.parquet")},
		{blocks[1][1], one(replica + "/_icemirror/receipts/*.jsonl")},
	} {
		if out, err := run(c.script); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		original, err := os.ReadFile(c.file)
		must(t, err)
		must(t, os.WriteFile(c.file, append([]byte(" "), original...), 0o600))
		if out, err := run(c.script); err == nil {
			t.Errorf("a change to %s went unseen: %s", c.file, out)
		}
		must(t, os.WriteFile(c.file, original, 0o600))
	}
}

// expectScriptSees runs a printed script in a folder, and again after a change to each of some files there.
func expectScriptSees(t *testing.T, script, dir string, patterns ...string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(self, filepath.Join(bin, "icemirror")))
	run := func() ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), asCommand+"=1", "PATH="+bin+":"+os.Getenv("PATH"))
		return cmd.CombinedOutput()
	}
	if out, err := run(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(found) != 1 {
			t.Fatalf("%s: %q", pattern, found)
		}
		original, err := os.ReadFile(found[0])
		must(t, err)
		must(t, os.WriteFile(found[0], append([]byte(" "), original...), 0o600))
		if out, err := run(); err == nil {
			t.Errorf("%s: a change to %s went unseen: %s", script, pattern, out)
		}
		must(t, os.WriteFile(found[0], original, 0o600))
	}
}

func TestThePrintedCommandsCheckOneReportAlone(t *testing.T) {
	pair, _ := audited(t)
	for _, folder := range []string{filepath.Join(pair.Folder, "reports"), plotPath(report.Folder(pair.Destination.Warehouse))} {
		alone := t.TempDir()
		files, _ := filepath.Glob(filepath.Join(folder, "00000002*"))
		var page []byte
		for _, file := range append(files, filepath.Join(pair.Folder, "audit.key.pub")) {
			data, err := os.ReadFile(file)
			must(t, err)
			must(t, os.WriteFile(filepath.Join(alone, filepath.Base(file)), data, 0o600))
			if strings.HasSuffix(file, ".html") {
				page = data
			}
		}
		commands := regexp.MustCompile(`(?s)<pre>(.*?)</pre>`).FindAllSubmatch(page, -1)
		if len(commands) != 2 {
			t.Fatalf("found %d commands", len(commands))
		}
		for _, command := range commands {
			expectScriptSees(t, html.UnescapeString(string(command[1])), alone, "*.json", "*.html", "*.sig")
		}
	}
}

func TestTheCommandsInAnExportsReadmeWork(t *testing.T) {
	for _, readOnly := range []bool{false, true} {
		p := newAuditedPeriod(t)
		period := "00000005*"
		if p.onlyReads = readOnly; readOnly {
			period = "unchained-*"
		}
		keys := decode[report.Exported](t, p.export(0, "--json", "--key", p.oldKey)).Keys
		readme, err := os.ReadFile(filepath.Join(p.dir, "README.txt"))
		must(t, err)
		scripts := regexp.MustCompile(`(?m)(^    .*\n)+`).FindAllString(string(readme), -1)
		scripts = scripts[len(scripts)-4:]
		for i, key := range keys {
			expectScriptSees(t, strings.TrimSpace(scripts[i])+" | grep "+key.SHA256, p.dir)
		}
		for _, script := range scripts[2:] {
			expectScriptSees(t, script, p.dir, "period.html", "00000003.json", "00000004-*.html", "00000004-*.sig", period+".json")
		}
	}
}
