package transfer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/retry"
)

var (
	// ErrDiffers means that a CreateOnly write met a file with other bytes, and changed nothing.
	ErrDiffers = errors.New("a file with other content is already there")
	// ErrNotExpected means that the file to copy has another digest than was asked for.
	ErrNotExpected = errors.New("not the expected")
	// ErrSourceMissing means that the file to copy is gone. It wraps store.ErrNotFound.
	ErrSourceMissing = fmt.Errorf("missing at the source: %w", store.ErrNotFound)
)

// readAttempts bounds how often a file is read from its start.
const readAttempts = 4

// rereadError is a failure that no retry of one request mends: the bytes read so
// far are damaged, or belong to a file that has been replaced.
type rereadError struct{ error }

func (e rereadError) Unwrap() error { return e.error }

// bodyError marks the failures of a body that are worth a fresh start.
func bodyError(err error) error {
	if errors.Is(err, store.ErrTransient) && !errors.Is(err, retry.ErrGaveUp) {
		return rereadError{err}
	}
	return err
}

// withRereads starts again whenever what was read turns out to be unusable, or the store has lost what was sent.
func withRereads(attempt func() (Result, error)) (Result, error) {
	for count := 1; ; count++ {
		result, err := attempt()
		if _, reread := errors.AsType[rereadError](err); !reread && !errors.Is(err, store.ErrUploadLost) {
			return result, err
		}
		if count == readAttempts {
			// Not a rereadError any more, so that an outer loop does not multiply the attempts.
			return Result{}, fmt.Errorf("%s (%w, %d times in a row)", err.Error(), store.ErrTransient, count)
		}
	}
}

func sourceError(path string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%s is %w", path, ErrSourceMissing)
	}
	return sideError("source", "read", path, err)
}

func destinationError(path string, err error) error {
	return sideError("destination", "write", path, err)
}

// sideError names the side, and the file unless the store has done so. It passes nil through.
func sideError(side, action, path string, err error) error {
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), path) {
		return fmt.Errorf("at the %s: %w", side, err)
	}
	return fmt.Errorf("at the %s: %s %s: %w", side, action, path, err)
}
