//go:build interop

// Package testbed installs the real servers, engines and tools that the interop tests use, and
// runs them on loopback. Whatever cannot be installed or started fails the test. It needs Linux.
package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

func cacheDir() (string, error) {
	if dir := os.Getenv("ICEMIRROR_TESTBED"); dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserCacheDir()
	return filepath.Join(base, "icemirror-testbed"), err
}

// locked runs do in the cache folder, while no other process or goroutine holds the named lock.
func locked(name string, do func(cache string) error) error {
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(cache, name+".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do(cache)
}

// cached returns the folder that install fills, once for each recipe. Virtual environments
// cannot be moved, so the folder is filled in place and a marker written last says that it is whole.
func cached(name, recipe string, install func(dir string) error) (string, error) {
	sum := sha256.Sum256([]byte(recipe))
	name = fmt.Sprintf("%s-%x", name, sum[:4])
	var dir string
	err := locked(name, func(cache string) error {
		dir = filepath.Join(cache, name)
		marker := filepath.Join(dir, ".installed")
		if _, err := os.Stat(marker); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := install(dir); err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
		return os.WriteFile(marker, []byte(recipe), 0o644)
	})
	return dir, err
}

// run runs a command to its end, and reports a failure with what it printed.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, tail(out))
	}
	return nil
}

func tail(output []byte) []byte {
	return output[max(0, len(output)-4000):]
}
