package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/monitor/web"
	"github.com/icemirror/icemirror/internal/replica/ledger"
)

func (e *exam) checkConfig() {
	for _, warning := range e.Warnings {
		e.note("config", Warning, warning.Problem, warning.Fix)
	}
	if len(e.Warnings) == 0 {
		e.note("config", OK, "it loads, and every storage key is known", "")
	}
}

// checkState neither creates the file nor moves a damaged one aside, as opening the index would.
func (e *exam) checkState() {
	const check, fix = "state", "set state to a file in a folder that this user can write to; it is only a cache"
	path := e.Config.State
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err = canCreateIn(filepath.Dir(path)); err == nil {
			e.note(check, OK, path+" can be created", "")
			return
		}
	}
	if err != nil {
		e.note(check, Failed, fmt.Sprintf("cannot write %s: %v", path, err), fix)
		return
	}
	defer file.Close()
	switch err := looksWhole(file); {
	case errors.Is(err, bolterrors.ErrTimeout):
		e.note(check, OK, path+" is in use by another icemirror", "")
	case err != nil:
		e.note(check, Warning, fmt.Sprintf("%s is damaged, or is no state file (%v); "+
			"the next sync will move it aside and start a new one", path, err),
			"if it is some other file, set state to another name")
	default:
		if err := tryIndex(path); err != nil {
			e.note(check, Failed, err.Error(), fix)
		} else {
			e.note(check, OK, path+" opens", "")
		}
	}
}

// tryIndex does not let the temporary index that stands in for a state file pass for it.
func tryIndex(path string) error {
	index, err := ledger.OpenIndex(path)
	if err != nil {
		return err
	}
	if why := index.WhyTemporary(); why != nil && !errors.Is(why, ledger.ErrInUse) {
		err = fmt.Errorf("open the state file %s: %w", path, why)
	}
	return errors.Join(err, index.Close())
}

func looksWhole(file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	db, err := bolt.Open(file.Name(), 0, &bolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	if err != nil {
		return err
	}
	return db.Close()
}

// canCreateIn tries the nearest folder that exists.
func canCreateIn(folder string) error {
	file, err := os.CreateTemp(folder, ".icemirror-doctor-")
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return canCreateIn(parent)
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// isReadOnlyFolder asks the kernel about a folder on local disk. It is false of any other.
func isReadOnlyFolder(folder string) bool {
	const writable = 2 // W_OK
	place := uri.Parse(folder)
	if place.Scheme != uri.File {
		return false
	}
	err := syscall.Access("/"+place.Key, writable)
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func (e *exam) checkSigningKey() {
	const check, readableByAll = "signing-key", 0o004
	path := e.Config.SigningKey
	if path == "" {
		e.note(check, Warning, "there is none, so reports will be unsigned",
			"run `icemirror keygen audit.key`, and set signing-key to that file")
	} else if _, err := report.NewPublisher(e.Config, e.Engine.Destination.Store, ""); err != nil {
		e.note(check, Failed, err.Error(), "correct signing-key, or remove it to leave reports unsigned")
	} else if info, err := os.Stat(path); err == nil && info.Mode()&readableByAll != 0 {
		e.note(check, Warning, "every user of this machine can read "+path, "take that permission away, with chmod o-r")
	} else {
		e.note(check, OK, path+" is an Ed25519 private key", "")
	}
}

// checkListen says what `run` would say as it starts.
func (e *exam) checkListen() {
	const check = "listen"
	address, file := e.Config.Listen, e.Config.WebConfigFile
	settings, err := web.Load(file)
	switch {
	case err != nil:
		e.note(check, Failed, err.Error(), "correct that file, or `icemirror run` will not start; docs/reference/console.md describes it")
	case address == "" && file != "":
		e.note(check, Warning, "web-config-file has no effect, since there is no listen", "set listen, as in 127.0.0.1:9464")
	case address != "":
		warnings := settings.Warnings(address)
		for _, warning := range warnings {
			e.note(check, Warning, warning.Problem, warning.Fix)
		}
		if len(warnings) == 0 && settings.HasLogin() {
			e.note(check, OK, settings.Scheme()+"://"+address+" needs a login", "")
		} else if len(warnings) == 0 {
			e.note(check, OK, settings.Scheme()+"://"+address+" is open to this machine only", "")
		}
	}
}
