package replication

import (
	"context"
	"slices"
	"time"

	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/state"
)

const followedReason = "the source was dropped and created again, and follow-replacements gives its name to the new table"

func (s *run) alert(text string) {
	if text == "" || slices.Contains(s.result.Alerts, text) {
		return
	}
	s.result.Alerts = append(s.result.Alerts, text)
	if s.DryRun {
		text = "a guard would fire: " + text
	}
	s.engine.Log.Warn(text, "table", s.result.Table)
}

// guard keeps the published version if a guard fires. A dry run gives only the reason.
func (s *run) guard(ctx context.Context, pass *Pass) error {
	pin, err := pass.guardPin(ctx, s.Settings, s.sourceName)
	switch {
	case pin == nil:
		return err
	case s.DryRun:
		s.alert(pin.Reason)
		return nil
	}
	alert, err := pass.keep(ctx, *pin, s.name)
	if err != nil {
		return err
	}
	if pin.Until.IsZero() {
		alert = s.withRemovalWarning(ctx, alert)
	}
	s.alert(alert)
	return nil
}

// tellOfReplacement raises the alert for a new table that takes a name with no operator's word. The pin is on the new
// replica's version, because only that replica is watched from now on. The earlier one's last version stays without a pin.
func (s *run) tellOfReplacement(ctx context.Context, t *target, first state.Point) error {
	if t.predecessor == nil || !s.Settings.FollowReplacements || !s.Settings.GuardNames {
		return nil
	}
	if s.DryRun {
		s.alert(followedReason)
		return nil
	}
	summary := t.Summary()
	pin := replica.Pin{
		Kind: replica.GuardPin, Version: summary.PublishedAt, Metadata: first.Metadata,
		Reason: followedReason, Until: time.Now().UTC().Add(noticeLasts),
	}
	// A table that comes back may have a pin of this name already, which must not be displaced.
	if _, taken := summary.Pins[pin.Name()]; !taken || summary.Published == nil {
		if err := pin.SetIf(ctx, t.Ledger, replica.Writable); err != nil {
			return err
		}
	}
	s.alert(replica.NoticeText(pin.Reason, pin.Until, s.name))
	return nil
}

// warnOfAttack says once that many tables' guards fired in one sync.
func (e *Engine) warnOfAttack(results []Result) {
	var tripped int
	for _, result := range results {
		if len(result.Alerts) > 0 {
			tripped++
		}
	}
	if tripped >= replica.ManyTripped {
		e.Log.Warn(replica.AttackText(tripped))
	}
}
