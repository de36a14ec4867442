package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/recovery/drill"
)

const (
	strandedOrders = 300
	recoveryOrders = 1000
)

// operate runs a command as the program would. It fails unless every table passes.
func operate[T any, R interface {
	*T
	app.Result
}](ctx context.Context, d *demo, command func(*app.Link) app.Command[R]) (_ []R, err error) {
	cfg, err := config.Load(d.configFile())
	if err != nil {
		return nil, err
	}
	link, err := app.Open(ctx, cfg, app.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, link.Close()) }()
	chosen := command(link)
	chosen.ReportDir = filepath.Join(d.root, reportsFolder)
	output, err := app.Run(ctx, link, chosen)
	if failure := output.Failure(); failure != nil {
		err = errors.Join(err, fmt.Errorf("%w See %s", failure, output.Report.Page()))
	}
	return output.Tables, err
}

func (d *demo) drill(ctx context.Context) (Step, error) {
	results, err := operate(ctx, d, func(link *app.Link) app.Command[*drill.Result] { return link.Drill(false) })
	return Step{Summary: fmt.Sprintf("Rehearsed a recovery: scanned and wrote to throwaway clones of the %d replicas.", len(results))}, err
}

func (d *demo) outage(ctx context.Context) (Step, error) {
	if err := d.append(ctx, d.production, orders, strandedOrders); err != nil {
		return Step{}, err
	}
	err := os.Rename(filepath.Join(d.root, productionFolder), filepath.Join(d.root, outageFolder))
	return Step{Summary: fmt.Sprintf("Committed %d more orders, and took production away before they were replicated.", strandedOrders)}, err
}

func (d *demo) promote(ctx context.Context) (step Step, err error) {
	results, err := operate(ctx, d, func(link *app.Link) app.Command[*recovery.Result] {
		command := link.Promote(recovery.Promoter{})
		command.NoSource = errors.New("it is down")
		return command
	})
	for _, result := range results {
		if result.Table == orders.name.String() && result.Loss != nil {
			step.Notes = []string{result.Table + ": " + result.Loss.Statement}
		}
	}
	step.Summary = fmt.Sprintf("Made the %d replicas primaries, and stated what each may lack.", len(results))
	return step, err
}

func (d *demo) writeAtRecovery(ctx context.Context) (Step, error) {
	err := d.append(ctx, d.recovery, orders, recoveryOrders)
	return Step{Summary: fmt.Sprintf("Took %s new orders on the promoted table.", humanize.Comma(recoveryOrders))}, err
}
