package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/draft"
)

// checkConfigIsNew comes before any question, so that nobody answers in vain.
func checkConfigIsNew(path string) error {
	if exists(path) {
		return fmt.Errorf("%s already exists, and init overwrites nothing; "+
			"check it with `icemirror doctor`, or name another file with -c", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("the config's folder must exist: %w", err)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// writeDraft writes all files or none. A key or a schema that is there stays, since configs can share them.
// The config goes last, so that a run which is killed can be repeated.
func writeDraft(path string, d *draft.Draft) (written []string, err error) {
	defer func() {
		if err != nil {
			for _, file := range written {
				err = errors.Join(err, os.Remove(file))
			}
		}
	}()
	if key := d.Config.SigningKey; exists(key) {
		_, err = report.NewPublisher(d.Config, nil, "") // It reads the key.
	} else if _, err = report.GenerateKey(key); err == nil {
		written = append(written, key, key+".pub")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; --signing-key names the key's file", err)
	}
	if path, err = filepath.Abs(path); err != nil {
		return written, err
	}
	schema := filepath.Join(filepath.Dir(path), config.SchemaFile)
	if err := createFile(schema, config.Schema); err == nil {
		written = append(written, schema)
	} else if !errors.Is(err, fs.ErrExist) {
		return written, err
	}
	if err := createFile(path, d.Text); err != nil {
		return written, err
	}
	return append(written, path), nil
}

func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
