package demo

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrFolder means that the demo must be given another folder. Nothing was changed.
var ErrFolder = errors.New("give the demo another folder")

// What the demo puts in its folder. The config file repeats these names.
const (
	markerName       = ".icemirror-demo"
	configName       = "icemirror.yaml"
	stateName        = "icemirror.db"
	keyName          = "audit.key"
	reportsFolder    = "reports"
	productionFolder = "production"
	recoveryFolder   = "recovery"
	// outageFolder is where production is while it is down.
	outageFolder = "production-down"
)

const markerText = "`icemirror demo` made this folder, and replaces its own files here when it runs again.\n"

//go:embed icemirror.yaml
var configText []byte

// prepare leaves root with a fresh config file and nothing else of an earlier demo.
func prepare(root string) error {
	if err := claim(root); err != nil {
		return err
	}
	own := []string{configName, stateName, keyName, keyName + ".pub", reportsFolder, productionFolder, outageFolder, recoveryFolder}
	for _, name := range own {
		if err := os.RemoveAll(filepath.Join(root, name)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(root, configName), configText, 0o600)
}

// claim marks a new or empty folder as the demo's, and refuses any other that lacks the mark.
func claim(root string) error {
	marker := filepath.Join(root, markerName)
	if _, err := os.Lstat(marker); err == nil {
		return nil
	}
	switch entries, err := os.ReadDir(root); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; %w", err, ErrFolder)
	case len(entries) > 0:
		return fmt.Errorf("%s holds files that the demo did not make; %w", root, ErrFolder)
	}
	if err := os.MkdirAll(root, 0o750); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(markerText), 0o600)
}
