package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/iceberg/scan"
	"github.com/icemirror/icemirror/internal/recovery/script"
	"github.com/icemirror/icemirror/internal/replica"
)

const (
	checkTimeout = 10 * time.Minute
	checkStep    = "check command"
)

var (
	errNotHere = errors.New("not rehearsed")
	errNoClone = fmt.Errorf("%w: there is no clone", errNotHere)
	errWrong   = errors.New("the rehearsal failed")
)

func (r *rehearsal) register(ctx context.Context) (detail string, err error) {
	document, err := replica.ReadFile(ctx, r.Destination.Store, r.point.Metadata)
	if err != nil {
		return "", err
	}
	for _, fault := range r.Destination.ViewFaults(ctx, document, replica.Document{}) {
		r.note(report.Notice, fault.Code, fault.String())
	}
	if r.Destination.Managed() {
		return "", fmt.Errorf("%w: this catalog cannot drop a table without deleting its files, so no clone was made", errNotHere)
	}
	if limits, err := r.Destination.Limits(ctx); err != nil {
		return "", err
	} else if limits.KeepsViews && r.point.View {
		// Nothing is written to a view, so the replica itself shows as much.
		_, err := r.Destination.Catalog.Load(ctx, r.replica.Name)
		return "none, since this catalog would not drop it; " + r.Table + " was loaded", err
	}
	return r.clone.Name.String(), r.registerClone(ctx, document)
}

func (r *rehearsal) registerClone(ctx context.Context, version replica.Document) error {
	err := r.clone.register(ctx, version)
	if warning := r.Destination.AdjustMaintenance(ctx, r.clone.Name); warning != "" {
		r.Warn("%s", warning)
	}
	return err
}

func (r *rehearsal) scan(ctx context.Context) (detail string, err error) {
	if r.clone.registered {
		r.table, err = scan.Load(ctx, r.clone.confined(), r.Destination.Catalog, r.clone.Name)
	} else {
		r.table, err = scan.Open(ctx, r.clone.confined(), r.point.Metadata)
	}
	if err != nil {
		return "", err
	}
	r.table.Unlock(r.Destination.Keys)
	rows, err := r.table.Digest(ctx, scan.Current)
	if errors.Is(err, scan.ErrORC) {
		return r.leaveToCheck(err)
	} else if err != nil {
		return "", err
	}
	r.noteReader("icemirror")
	r.rows, r.Rows, r.Checked.Totals.RowsDigest = &rows, &rows.Rows, rows.Sum
	return english.Plural(int(rows.Rows), "row", ""), nil
}

func (r *rehearsal) write(ctx context.Context) (string, error) {
	if r.table == nil || !r.clone.registered {
		r.rows = nil
		return "", fmt.Errorf("%w: there is no clone that the engine can open", errNotHere)
	}
	err := r.table.AppendProbe(ctx)
	// Its metadata may be large, and is read again next.
	r.table = nil
	if err != nil {
		r.rows = nil
	}
	r.written = err == nil
	return "", err
}

// readBack goes through the catalog again, as another reader would.
func (r *rehearsal) readBack(ctx context.Context) (string, error) {
	if r.leftToCheck {
		return r.readBackProbe(ctx)
	}
	if r.rows == nil {
		return "", fmt.Errorf("%w: it needs both the scan and the write", errNotHere)
	}
	table, err := scan.Load(ctx, r.clone.confined(), r.Destination.Catalog, r.clone.Name)
	if err != nil {
		return "", err
	}
	table.Unlock(r.Destination.Keys)
	rows, err := table.Digest(ctx, scan.Current)
	if err != nil {
		return "", err
	}
	if rows.Rows != r.rows.Rows+1 {
		return "", fmt.Errorf("%w: one row was added to %d, and %d came back", errWrong, r.rows.Rows, rows.Rows)
	}
	return english.Plural(int(rows.Rows), "row", ""), nil
}

func (r *rehearsal) runCheck(ctx context.Context) (string, error) {
	if !r.clone.registered {
		return "", errNoClone
	}
	at, err := r.Destination.Catalog.Load(ctx, r.clone.Name)
	if err != nil {
		return "", fmt.Errorf("destination catalog: %w", err)
	}
	printed, err := r.runProgram(ctx,
		"ICEMIRROR_TABLE="+r.clone.Name.String(), "ICEMIRROR_METADATA_LOCATION="+at.Location, "ICEMIRROR_REPLICA="+r.Table)
	r.noteCheck(err)
	return printed, err
}

func (r *rehearsal) noteCheck(failure error) {
	if failure == nil && r.leftToCheck {
		r.noteReader("drill.check (" + r.Check.Check[0] + "), since icemirror reads no ORC")
	}
}

// runProgram runs the user's check. Names come from whoever made the table, so they are never among its arguments.
func (d Driller) runProgram(ctx context.Context, environment ...string) (string, error) {
	printed, err := script.Script{Args: d.Check.Check, Env: environment, Timeout: cmp.Or(d.Check.Timeout, checkTimeout)}.Run(ctx)
	switch {
	case err == nil:
		return printed, nil
	case errors.Is(err, script.ErrNotStarted):
		return "", fmt.Errorf("drill.check %w", err)
	}
	return printed, fmt.Errorf("%w: drill.check: %w", errWrong, err)
}
