//go:build interop

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Postgres starts an empty PostgreSQL server and returns the properties of a SQL catalog in it.
func Postgres(t testing.TB) map[string]string {
	t.Helper()
	bin := filepath.Dir(Tool(t, "postgres"))
	home := newServerHome(t)
	mustRun(t, home.command(filepath.Join(bin, "initdb"), "--pgdata=data", "--username="+user,
		"--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
	address := FreeAddress(t)
	server := home.command(filepath.Join(bin, "postgres"),
		"-D", "data", "-h", "127.0.0.1", "-p", address.Port(), "-k", "", "-c", "fsync=off")
	Start(t, server, func() error {
		return run(Command(filepath.Join(bin, "pg_isready"), "-h", "127.0.0.1", "-p", address.Port(), "-U", user, "-d", "postgres"))
	})
	// A server that is only killed leaves its shared memory behind.
	t.Cleanup(func() {
		mustRun(t, home.command(filepath.Join(bin, "pg_ctl"), "stop", "--pgdata=data", "--mode=immediate"))
	})
	return map[string]string{"type": "sql", "uri": fmt.Sprintf("postgresql://%s:%s@%s/postgres?sslmode=disable", user, password, address)}
}

// MariaDB starts an empty MariaDB server and returns the properties of a SQL catalog in it.
func MariaDB(t testing.TB) map[string]string {
	t.Helper()
	program, home := Tool(t, "mariadbd"), newServerHome(t)
	setup := filepath.Join(string(home), "setup.sql")
	if err := os.WriteFile(setup, []byte("CREATE DATABASE iceberg CHARACTER SET utf8mb4;\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	address := FreeAddress(t)
	// Without grant tables any password passes, and the server needs no system schema.
	server := home.command(program, "--no-defaults", "--datadir="+string(home), "--socket=socket", "--init-file="+setup,
		"--bind-address=127.0.0.1", "--port="+address.Port(), "--skip-grant-tables", "--skip-name-resolve",
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0")
	Start(t, server, func() error {
		if _, err := os.Stat(filepath.Join(string(home), "iceberg")); err != nil {
			return err
		}
		return address.Listening()
	})
	return map[string]string{"type": "sql", "uri": fmt.Sprintf("mysql://%s:%s@%s/iceberg", user, password, address)}
}

// serverHome is the folder of a database server. They refuse to run as root, so root runs them as nobody.
type serverHome string

const nobody = 65534

func newServerHome(t testing.TB) serverHome {
	t.Helper()
	// The parent of t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "icemirror-database-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	return serverHome(dir)
}

func (h serverHome) command(program string, args ...string) *exec.Cmd {
	cmd := Command(program, args...)
	cmd.Dir = string(h)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}
