package failback

import (
	"context"
	"sync"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/replication/filecopy"
	"github.com/icemirror/icemirror/state"
)

// limitsFor returns the limits of a side's catalog, or an error if it cannot hold the document.
func limitsFor(ctx context.Context, side replica.Destination, document replica.Document) (catalog.Limits, error) {
	limits, err := side.Limits(ctx)
	if err != nil {
		return limits, err
	}
	return limits, side.CheckFormat(ctx, document)
}

// newPass returns a pass that reports to the table, and overwrites nothing that the job does not name.
func (t *table) newPass(job filecopy.Job, version replica.Version, shape replica.Shape) *replication.Pass {
	var mu sync.Mutex
	job.Lane = t.lane()
	job.Progress = t.progress
	job.KeepStrays = true
	job.Warn = func(message string) {
		mu.Lock()
		defer mu.Unlock()
		t.Warn("%s", message)
	}
	return replication.NewPass(job, version, shape)
}

// copy makes a planned pass's files and prepares its version.
func (t *table) copy(ctx context.Context, pass *replication.Pass, source, name catalog.Name) (prepared replica.Prepared, err error) {
	defer func() { t.count(pass.Close(ctx)) }()
	if err := pass.Announce(ctx); err != nil {
		return prepared, err
	}
	if err := pass.SkipBroken(pass.Copy(ctx), t.replica.Settings); err != nil {
		return prepared, err
	}
	prepared, err = pass.Prepare(ctx, source.String(), name.String())
	prepared.Live = true
	return prepared, err
}

// checkSwap refuses, before anything is written, a planned pass whose version the catalog could not take.
func (t *table) checkSwap(ctx context.Context, side replica.Destination, pass *replication.Pass, source, name catalog.Name) error {
	preview, err := pass.Preview(source.String(), name.String())
	if err != nil {
		return err
	}
	version := catalog.Version{Location: preview.Point.Metadata, Metadata: preview.Content, Live: true}
	var forecast catalog.Forecast
	if side.AtSource {
		forecast, err = side.CheckSwap(ctx, name, version)
	} else {
		forecast, err = side.CheckSwapOf(ctx, t.replica, version)
	}
	t.warnOfSwap(side, name, forecast)
	return err
}

func (t *table) warnOfSwap(side replica.Destination, name catalog.Name, forecast catalog.Forecast) {
	if forecast.Unconditional {
		t.Warn("the catalog takes this change to %s only by a swap that is not conditional, "+
			"so nothing else may commit to it meanwhile", name)
	}
	if forecast.CutsLog && side.AtSource {
		t.Warn("the commit ends time travel by timestamp to the source's earlier snapshots, though not by id, branch or tag; " +
			"if its catalog registers with overwrite, swap-mode: overwrite keeps that, and is not conditional")
	}
}

func (t *table) count(work filecopy.Totals) {
	t.FilesCopied += work.Copied
	t.BytesCopied += work.BytesCopied
	t.FilesRewritten += work.Rewritten
}

// start writes a ledger's first receipt, if it has none.
func start(ctx context.Context, l *ledger.Ledger, origin *state.Origin) error {
	if l.Summary().Origin != nil {
		return nil
	}
	return l.Append(ctx, state.Receipt{Kind: state.Start, Origin: origin}, replica.NoReceiptSince(ledger.Summary{}))
}
