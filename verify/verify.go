// Package verify checks replicas against their receipts and their sources, and
// leaves a report that an auditor can check. It is what `icemirror verify` runs.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/icemirror/icemirror/internal/app"
	"github.com/icemirror/icemirror/internal/audit"
	"github.com/icemirror/icemirror/internal/config"
)

// ErrConfig is in the errors that a config file or an option causes. Nothing was checked.
var ErrConfig = errors.New("bad configuration")

// Level is how deep to look. Each level includes those before it.
type Level string

// The levels.
const (
	// Structure reads all metadata, and checks the existence and size of data files.
	Structure Level = "structure"
	// Content also compares the digest of each data file with its receipt.
	Content Level = "content"
	// Rows also scans the current snapshot on both sides.
	Rows Level = "rows"
)

// Options say what to verify. The zero value checks the structure of all configured tables, silently.
type Options struct {
	// Tables are names or patterns, as either side has them.
	Tables []string
	// Level is Structure by default, or Content if there is a Sample.
	Level Level
	// Offline uses the destination alone.
	Offline bool
	// Sample is the share of data files to hash, where 0 means all. The same Seed picks the same files.
	Sample float64
	Seed   uint64
	// Repair puts lost and damaged files back. With DryRun it only finds out which it could.
	Repair, DryRun bool
	// AsOf, if set, has a repair first put receipts, registrations, cuts and reports back as the store had them then, and
	// register the replicas that the catalog has lost. It needs a bucket that keeps versions, and implies Offline.
	AsOf time.Time
	// ReportDir is a local folder that gets the report, as the destination always does.
	ReportDir string
	// Temporal is the host:port of a Temporal server. If it is set, `icemirror worker` processes read the data files.
	Temporal string
	// Log receives log lines, and progress: as bars if it is a terminal.
	Log     io.Writer
	Verbose bool
}

// Run verifies the replicas of a config file and publishes a report, also when
// it fails or ctx ends. Damage, and whatever stopped the run, are in the result.
//
// An error is either ErrConfig, with an empty result, or says that the report could not be stored.
func Run(ctx context.Context, configFile string, options Options) (Result, error) {
	options.Offline = options.Offline || !options.AsOf.IsZero()
	cfg, link, err := open(ctx, configFile, options)
	if err != nil {
		return Result{}, asErrConfig(err)
	}
	made, published, err := audit.Run(ctx, audit.Job{
		Source: link.Source, Destination: link.Destination, Pool: link.Pool,
		Config: cfg, Selector: link.Selector, Display: link.Display, Hasher: link.Hasher(), Register: link.RegisterAgain,
		Options: audit.Options{
			Tables: options.Tables, Level: audit.Level(options.Level), Offline: options.Offline, Sample: options.Sample, Seed: options.Seed,
			Repair: options.Repair, DryRun: options.DryRun, AsOf: options.AsOf, ReportDir: options.ReportDir,
		},
	})
	if err = errors.Join(err, link.Close()); made == nil {
		return Result{}, asErrConfig(err)
	}
	return resultOf(made, published), err
}

func open(ctx context.Context, configFile string, options Options) (*config.Config, *app.Link, error) {
	load := config.Load
	if options.Offline {
		load = config.LoadDestination
	}
	cfg, err := load(configFile)
	if err != nil {
		return nil, nil, err
	}
	used := *cfg
	used.State = ""
	if options.Offline {
		used.DropSource()
	}
	link, err := app.Open(ctx, &used, app.Options{Log: options.Log, Verbose: options.Verbose, Temporal: options.Temporal})
	return cfg, link, err
}

// asErrConfig keeps the words of the cause: %.0w wraps and prints nothing.
func asErrConfig(cause error) error { return fmt.Errorf("%w%.0w", cause, ErrConfig) }
