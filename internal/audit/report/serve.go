package report

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// ErrNotReport is a file in the place of a report's that is not one.
var ErrNotReport = errors.New("it is not a report's file")

// File returns one of a report's three files, by its ending, and never any other file: the folder is open to whoever writes the warehouse.
func (c Chain) File(ctx context.Context, number int64, ending string) ([]byte, error) {
	stored, err := c.read(ctx, c.path(number))
	switch {
	case err != nil:
		return nil, err
	case stored.Report == nil || !reportName.MatchString(stored.Report.Seal.Name):
		return nil, fmt.Errorf("report %d: %w", number, ErrNotReport)
	case ending == jsonSuffix:
		return stored.data, nil
	case ending != pageSuffix && ending != signatureSuffix:
		return nil, store.ErrNotFound
	}
	seal := stored.Report.Seal
	data, err := store.ReadAll(ctx, c.Store, uri.Join(c.folder(), seal.Name+ending))
	if err != nil {
		return nil, err
	}
	if ending == pageSuffix && store.SHA256(data) != seal.Page || ending == signatureSuffix && len(data) != ed25519.SignatureSize {
		return nil, fmt.Errorf("%s%s: %w", seal.Name, ending, ErrNotReport)
	}
	return data, nil
}
