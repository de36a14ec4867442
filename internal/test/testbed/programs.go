//go:build interop

package testbed

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed requirements.txt
var requirements string

// Install returns the path of a program (for a name that ends in -jars, a class path), which it installs on first use.
func Install(name string) (string, error) {
	switch name {
	case "minio":
		return fromConda(name, "minio-server=2025.01.20.14.49.07")
	case "mc":
		return fromConda(name, "minio-client=2025.08.13.08.35.41")
	case "temporal":
		return fromConda(name, "temporalio-cli=1.7.0")
	case "rclone":
		return fromConda(name, "rclone=1.73.3")
	case "helm":
		return fromConda(name, "kubernetes-helm=4.2.0")
	case "promtool":
		return unpackedFromDebian(name, "prometheus")
	case "golangci-lint":
		return fromConda(name, "golangci-lint=2.12.2")
	case "azurite-blob":
		return fromNPM(name, "azurite@3.37.0")
	case "python", "ruff", "mypy":
		return fromPyPI(name)
	case "spark-jars":
		return fromMaven("org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:"+IcebergVersion,
			"org.apache.iceberg:iceberg-aws-bundle:"+IcebergVersion, "org.postgresql:postgresql:42.7.7", "org.xerial:sqlite-jdbc:3.50.3.0")
	case "paimon-jars":
		return fromMaven("org.apache.paimon:paimon-bundle:1.3.1",
			"org.apache.hadoop:hadoop-client-api:3.4.2", "org.apache.hadoop:hadoop-client-runtime:3.4.2")
	case "nessie-jar":
		return nessieJar()
	case "java21":
		return java21()
	case "postgres":
		return fromDebian("/usr/lib/postgresql/*/bin/postgres", "postgresql")
	case "mariadbd":
		return fromDebian("/usr/sbin/mariadbd", "mariadb-server-core")
	case "systemd-analyze":
		return fromDebian("/usr/bin/systemd-analyze", "systemd")
	case "chromium":
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
		return fromDebian("/usr/bin/chromium", "chromium")
	}
	return "", fmt.Errorf("the testbed has no program named %q", name)
}

// Tool is Install for a test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := Install(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Python returns the interpreter of a virtual environment that holds requirements.txt.
func Python(t testing.TB) string {
	t.Helper()
	return Tool(t, "python")
}

// Chromium returns the browser's path.
func Chromium(t testing.TB) string {
	t.Helper()
	return Tool(t, "chromium")
}

func fromConda(program, spec string) (string, error) {
	dir, err := cached(program, spec, func(dir string) error {
		return locked("conda", func(cache string) error {
			return run(exec.Command("micromamba", "create", "--yes", "--quiet", "--root-prefix", filepath.Join(cache, "conda"),
				"--prefix", dir, "--override-channels", "--channel", "conda-forge", spec))
		})
	})
	return filepath.Join(dir, "bin", program), err
}

func fromNPM(program, spec string) (string, error) {
	dir, err := cached(program, spec, func(dir string) error {
		return run(exec.Command("npm", "install", "--prefix", dir,
			"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", spec))
	})
	return filepath.Join(dir, "node_modules", ".bin", program), err
}

func fromPyPI(program string) (string, error) {
	dir, err := cached("python", requirements, func(dir string) error {
		if err := run(exec.Command("python3", "-m", "venv", dir)); err != nil {
			return err
		}
		list := filepath.Join(dir, "requirements.txt")
		if err := os.WriteFile(list, []byte(requirements), 0o644); err != nil {
			return err
		}
		return run(exec.Command(filepath.Join(dir, "bin", "pip"),
			"install", "--quiet", "--no-compile", "--no-cache-dir", "--requirement", list))
	})
	return filepath.Join(dir, "bin", program), err
}

// fromDebian installs system packages, unless a file matches the pattern already.
func fromDebian(pattern string, packages ...string) (string, error) {
	var found []string
	err := locked("apt", func(string) error {
		if found, _ = filepath.Glob(pattern); found != nil {
			return nil
		}
		if err := run(aptGet("update")); err != nil {
			return err
		}
		if err := run(aptGet(append([]string{"install", "--yes", "--no-install-recommends"}, packages...)...)); err != nil {
			return err
		}
		if found, _ = filepath.Glob(pattern); found == nil {
			return os.ErrNotExist
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("%s is missing; install the packages %v: %w", pattern, packages, err)
	}
	return found[len(found)-1], nil
}

// unpackedFromDebian takes a program from a package without installing it, which would start a server.
func unpackedFromDebian(program, name string) (string, error) {
	dir, err := cached(program, "debian "+name, func(dir string) error {
		if err := locked("apt", func(string) error { return run(aptGet("update")) }); err != nil {
			return err
		}
		const script = `mkdir -p "$1"; cd "$1"; apt-get download "$2"; dpkg-deb --extract ./*.deb .; rm ./*.deb`
		return run(exec.Command("sh", "-ec", script, "sh", dir, name))
	})
	return filepath.Join(dir, "usr", "bin", program), err
}

func aptGet(args ...string) *exec.Cmd {
	args = append([]string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"}, args...)
	if os.Geteuid() != 0 {
		return exec.Command("sudo", append([]string{"--non-interactive"}, args...)...)
	}
	return exec.Command(args[0], args[1:]...)
}
