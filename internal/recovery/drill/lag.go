package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/icemirror/icemirror/internal/audit/report"
	"github.com/icemirror/icemirror/internal/replica"
)

func (r *rehearsal) measureLag(ctx context.Context) {
	settings := r.replica.Settings
	uncut := replica.AheadOfCutSince(r.replica.Ledger, settings.Group)
	if seen := r.source.Look(ctx, r.replica.Source); seen.Err == nil {
		gap := seen.Document.GapTo(&r.point)
		r.Lag = report.LagSince(replica.Earliest(gap.Since, uncut), settings.RPO, seen.At)
		if gap.Clock != "" {
			r.note(report.Notice, "clock", gap.Clock)
		}
	} else if seen.Has(r.point) || !uncut.IsZero() {
		r.Lag = report.LagSince(uncut, settings.RPO, time.Now().UTC())
	} else {
		r.Lag = report.UnknownLag(seen.Err.Error(), settings.RPO)
	}
	if r.Lag.Breached() {
		behind := time.Duration(*r.Lag.Behind).Round(time.Second)
		r.note(report.Problem, "rpo-missed", fmt.Sprintf("the replica is %s behind, and the target is %s", behind, settings.RPO))
	}
	if settings.Group == "" {
		return
	}
	if cut, err := r.cuts[settings.Group](); cut != nil {
		r.Facts = append(r.Facts, report.Fact{Label: "Group", Value: cut.String()})
	} else {
		r.note(report.Notice, "no-cut", cmp.Or(err, errors.New("its group has no complete cut, so promote would refuse it")).Error())
	}
}

// lastCuts gives each group's last cut. A cut lists all members, so it is read once for them all.
type lastCuts map[string]func() (*replica.Cut, error)

func (d Driller) lastCuts(ctx context.Context, selected replica.Selection) lastCuts {
	cuts := lastCuts{}
	for _, r := range selected.Tables {
		if group := r.Settings.Group; group != "" && cuts[group] == nil {
			cuts[group] = sync.OnceValues(func() (*replica.Cut, error) { return d.Destination.LastCut(ctx, selected.Group(group)) })
		}
	}
	return cuts
}
