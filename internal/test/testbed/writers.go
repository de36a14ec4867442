//go:build interop

package testbed

import (
	"os/exec"
	"strings"
	"testing"
)

// The releases of chDB that embed ClickHouse 25.8, whose manifest lists are wrong, and a later one that deletes rows.
const (
	ClickHouse25 = "chdb==3.7.2"
	ClickHouse26 = "chdb-core==26.9.0"
)

const clickHouseScript = `import sys
from chdb.session import Session
session = Session()
for statement in sys.argv[1:]:
    print(session.query(statement, "TSV") or "", end="")
`

// ClickHouse runs statements in one session of a release, and returns the rows that they give. It may write only in folder.
func ClickHouse(t testing.TB, release, folder string, statements ...string) string {
	t.Helper()
	dir, err := chDB(release)
	if err != nil {
		t.Fatal(err)
	}
	cmd := Command(Python(t), append([]string{"-c", clickHouseScript}, statements...)...)
	cmd.Dir, cmd.Env = folder, append(cmd.Env, "PYTHONPATH="+dir)
	return output(t, cmd)
}

// chDB gives each release a folder of its own, since all have one module name.
func chDB(release string) (string, error) {
	pip, err := fromPyPI("pip")
	if err != nil {
		return "", err
	}
	return cached("chdb", release, func(dir string) error {
		return run(exec.Command(pip, "install", "--quiet", "--no-compile", "--no-cache-dir", "--no-deps", "--target", dir, release))
	})
}

// Paimon writes the tables of Paimon.java in a warehouse. Their Hadoop catalog is its folder iceberg.
func Paimon(t testing.TB, warehouse string) {
	t.Helper()
	dir := t.TempDir()
	cmd := Java(Tool(t, "paimon-jars"), javaSource(t, dir, "Paimon.java"), warehouse)
	cmd.Dir = dir
	output(t, cmd)
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, &stderr)
	}
	return string(stdout)
}
