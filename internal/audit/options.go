package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/replica"
)

// Level is how deep a run looks. Each level includes those before it.
type Level string

// The levels.
const (
	Structure Level = "structure"
	Content   Level = "content"
	Rows      Level = "rows"
)

// Options say what to verify. The zero value checks the structure of all configured tables.
type Options struct {
	// Tables are names or patterns, on either side.
	Tables []string
	// Level is Structure by default, or Content if there is a Sample.
	Level   Level
	Offline bool
	// Sample is the share of data files to hash, where 0 means all. Seed picks them.
	Sample float64
	Seed   uint64
	// Repair puts lost and damaged files back. With DryRun it only finds out which it could.
	Repair, DryRun bool
	// AsOf, if set, has a repair first take all records back to that time. It implies Offline.
	AsOf time.Time
	// ReportDir is a local folder that gets the report too.
	ReportDir string
}

// settle fills in defaults, and returns the test for the tables that are asked for.
func (o *Options) settle() (func(catalog.Name) bool, error) {
	if o.Level == "" && o.Sample != 0 {
		o.Level = Content
	}
	o.Offline = o.Offline || o.goesBack()
	o.Level = cmp.Or(o.Level, Structure)
	var fault string
	switch {
	case !slices.Contains([]Level{Structure, Content, Rows}, o.Level):
		fault = fmt.Sprintf("the level is structure, content or rows, not %q", o.Level)
	case !(o.Sample >= 0 && o.Sample <= 1):
		fault = "a sample is a share of at most 100%"
	case o.Sample > 0 && o.Level == Structure:
		fault = "a sample is of the files to hash, and the level structure hashes no data file"
	case o.goesBack() && !o.Repair:
		fault = "only a repair can go back to a time; add --repair, with --dry-run to change nothing"
	case o.AsOf.After(time.Now()):
		fault = fmt.Sprintf("%s is still to come; give a time before the damage, with its zone", replica.Stamp(o.AsOf))
	case o.DryRun && !o.Repair:
		fault = "only a repair has a dry run"
	default:
		return selection.Filter(o.Tables)
	}
	return nil, fmt.Errorf("cannot verify: %s", fault)
}

// share is the part of the data files that is hashed.
func (o Options) share() float64 {
	if o.Level == Structure {
		return 0
	}
	return cmp.Or(o.Sample, 1)
}

func (o Options) scope() report.Scope {
	scope := report.Scope{Requested: o.Tables, Level: string(o.Level), Offline: o.Offline}
	if o.Sample > 0 && o.Sample < 1 {
		scope.Sample = &report.Sample{Share: o.Sample, Seed: o.Seed}
	}
	say := func(applies bool, sentence string) {
		if applies {
			scope.Method = append(scope.Method, sentence)
		}
	}
	say(o.goesBack(), "Receipts, registrations, cuts and reports were first taken back to how the store had them at "+replica.Stamp(o.AsOf)+", by its own clock.")
	say(true, "Each replica's receipts were read from the destination, and checked against their hash chain and against the last report.")
	say(true, "Every snapshot of the version in the destination catalog was followed to its files, "+
		"by a reader that shares no code with the rewriter. "+
		"Each file must exist at its recorded size, and no path may lead outside the replica.")
	say(true, "Metadata files, manifest lists, manifests and position deletes were read whole, and their SHA-256 compared with their receipts.")
	say(!o.Offline, "Snapshots, branches, tags, schemas, manifest entries and deletes were compared with the source "+
		"version that the replica was made from.")
	say(o.Level != Structure, "Data files were downloaded, and their digests compared with their receipts.")
	say(o.Level == Rows && o.Offline, "The current snapshot was scanned, deletes applied.")
	say(o.Level == Rows && !o.Offline, "The current snapshot was scanned on both sides, deletes applied, "+
		"and the row counts and a digest of all values compared.")
	say(o.Repair && !o.DryRun, "Lost and damaged files were put back where an older version at the store, or the source, "+
		"had the bytes on their receipts, and the replica was then checked.")
	return scope
}
