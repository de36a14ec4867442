package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/state"
)

// mostNotes keeps a flood of forged receipts from flooding the report.
const mostNotes = 10

// describeLater says what the later receipts record. Nothing tells the honest ones from the forged.
func (r *rewinder) describeLater(ctx context.Context, then *ledger.Ledger) (notes []string, _ error) {
	receipts, err := r.laterReceipts(ctx, then)
	if err != nil {
		return nil, err
	}
	for _, receipt := range receipts {
		if what := worthTelling(receipt.Receipt); what != "" && len(notes) < mostNotes {
			notes = append(notes, fmt.Sprintf("receipt %d, which the store took at %s, is set aside, and records %s",
				receipt.Number, replica.Stamp(receipt.taken), what))
		}
	}
	// A point that was only registered again is no later version.
	receipts = slices.DeleteFunc(receipts, func(receipt laterReceipt) bool {
		return receipt.Point != nil && replica.Retained(then, receipt.Point.Metadata) == nil
	})
	if note := describeVersions(receipts); note != "" {
		notes = append(notes, note)
	}
	return notes, nil
}

// describeVersions is empty if the receipts publish none.
func describeVersions(receipts []laterReceipt) string {
	published := map[string]bool{}
	var last time.Time
	for _, receipt := range receipts {
		if receipt.Kind == state.Publish && receipt.Point != nil && !published[receipt.Point.Metadata] {
			published[receipt.Point.Metadata], last = true, receipt.taken
		}
	}
	if len(published) == 0 {
		return ""
	}
	// A stamp drops what is below a millisecond, and must not name a time before the receipt.
	last = last.Add(time.Millisecond - 1)
	return fmt.Sprintf("the store also has receipts for %s, which this run leaves out; it took the last at %s, "+
		"so if the attack began after that, run this again with a time between the two",
		english.Plural(len(published), "later version", ""), replica.Stamp(last))
}

var routinePins = []replica.PinKind{replica.GroupPin, replica.DrillPin, replica.SuccessorPin, replica.DivergedPin}

func worthTelling(receipt *state.Receipt) string {
	asHold := ledger.Summary{Hold: &ledger.Mark{Subject: receipt.Subject, Reason: receipt.Reason}}
	switch {
	case receipt.Kind == state.Promote:
		return "a promotion; if that was yours, the table has commits that only a later time brings back"
	case receipt.Kind == state.Hold && replica.IsRetired(asHold):
		return fmt.Sprintf("a retirement (%s); its files are put back, so if that was yours, retire it again", receipt.Reason)
	case receipt.Kind == state.Hold:
		return fmt.Sprintf("a hold (%s); if that was yours, pause the table again before replication goes on", receipt.Reason)
	case receipt.Kind == state.Pin && !slices.Contains(routinePins, replica.PinNamed(receipt.Subject).Kind):
		return fmt.Sprintf("the pin %s (%s); if that was yours, set it again", receipt.Subject, receipt.Reason)
	case receipt.Kind == state.Prune && receipt.Subject != "":
		return fmt.Sprintf("an erasure (%s); its files are put back, so if that was yours, erase again", receipt.Reason)
	}
	return ""
}

// rewindGrants takes back the record of the source's grants. Those in the destination's catalog stay as they are.
func (r *rewinder) rewindGrants(ctx context.Context, then *ledger.Ledger, done *RewoundReplica) error {
	changes, err := r.rewindFolder(ctx, r.Destination.AccessFolder(then.Folder()), everything)
	done.add(changes)
	if changes.SetAside > 0 {
		done.Notes = append(done.Notes, "later records of its grants are set aside, "+
			"so what was granted since is no longer known as icemirror's; "+
			"`icemirror access diff` shows it, and it has to be revoked by hand")
	}
	return err
}

// rewindPrimary puts back the files of a table that was promoted by then.
// No receipt knows what its engines wrote, so the time alone decides.
func (r *rewinder) rewindPrimary(ctx context.Context, then *ledger.Ledger, done *RewoundReplica) error {
	var mu sync.Mutex
	var newest store.Version
	var newestPath string
	changes, err := r.changeEach(ctx, then.Summary().Origin.Folder, func(ctx context.Context, history store.History) (change, error) {
		if uri.Within(history.Path, then.Folder()) {
			return unchanged, nil
		}
		if version, existed := history.At(r.At); existed && strings.HasSuffix(history.Path, ".metadata.json") {
			mu.Lock()
			if version.Created.After(newest.Created) || version.Created.Equal(newest.Created) && history.Path > newestPath {
				newest, newestPath = version, history.Path
			}
			mu.Unlock()
		}
		return r.putBack(ctx, history, everything)
	})
	done.add(changes)
	if newestPath != "" {
		done.Notes = append(done.Notes, fmt.Sprintf("it was a primary then, so its files go by the time and not by digests; "+
			"if the catalog has lost it, run `icemirror restore %s --register --metadata %s`, which is the last metadata file of that time",
			replica.Argument(done.Table), replica.Argument(newestPath)))
	}
	return err
}
