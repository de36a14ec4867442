package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icemirror/icemirror/internal/config"
)

// none fills a column that has nothing to say.
const none = "-"

// Words are a table's columns, as the terminal and the page show them.
type Words struct {
	Lag, RPO, Published, Pending, Verified, Drilled string
	// Locked is empty without destination.lock.
	Locked string
	// Notes are whole sentences on what is no problem: its pins, its partial history.
	Notes []string
}

// Words describes a judged table at now.
func (t *Table) Words(now time.Time) Words {
	words := Words{
		Lag: t.lagWords(now), RPO: config.FormatDuration(Seconds(t.RPOSeconds)),
		Published: Ago(t.LastPublish, now), Pending: t.Pending.words(), Verified: "never", Drilled: "never",
	}
	if t.needsLocks() {
		words.Locked = t.Lock.Words()
	}
	if last := t.Verification; !last.Time.IsZero() {
		level := last.Level
		if last.Sampled {
			level += ", sampled"
		}
		words.Verified = fmt.Sprintf("%s (%s) %s", last.Verdict, level, Ago(last.Time, now))
	}
	if t.Damage.Count > 0 {
		words.Verified = "damage found " + Ago(t.Damage.Since, now)
	}
	if last := t.Drill; !last.Time.IsZero() {
		words.Drilled = fmt.Sprintf("%s %s", last.Verdict, Ago(last.Time, now))
	}
	words.Notes = append(words.Notes, t.Warnings...)
	if t.SnapshotsOmitted > 0 {
		words.Notes = append(words.Notes, "history is partial: "+english.Plural(t.SnapshotsOmitted, "snapshot", "")+" left out")
	}
	for _, pin := range t.Pins {
		words.Notes = append(words.Notes, strings.TrimSuffix(fmt.Sprintf("pin %s, set %s: %s", pin.Name, Ago(pin.Time, now), pin.Reason), ": "))
	}
	return words
}

func (t *Table) lagWords(now time.Time) string {
	switch {
	case t.LagSeconds != nil && !t.LagAsOf.IsZero():
		return rough(Seconds(*t.LagSeconds)) + " as of " + Ago(t.LagAsOf, now)
	case t.LagSeconds != nil:
		return rough(Seconds(*t.LagSeconds))
	case t.State == Promoted || t.State == Dropped:
		return none
	case t.UnknownSince.IsZero() || t.State == Starting:
		return "unknown"
	}
	return "unknown for " + rough(now.Sub(t.UnknownSince))
}

func (p Pending) words() string {
	var parts []string
	if p.Commits > 0 {
		parts = append(parts, english.Plural(p.Commits, "commit", ""))
	}
	if p.Files > 0 {
		parts = append(parts, humanize.Comma(p.Files)+" "+english.PluralWord(int(p.Files), "file", ""), humanize.IBytes(uint64(p.Bytes)))
	}
	if parts == nil {
		return none
	}
	return strings.Join(parts, ", ")
}

// Seconds turns one of the model's numbers of seconds back into a duration.
func Seconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}

// Ago says how long ago a time was, or "never".
func Ago(then, now time.Time) string {
	if then.IsZero() {
		return "never"
	}
	return rough(now.Sub(then)) + " ago"
}

// rough keeps a duration's two greatest units.
func rough(d time.Duration) string {
	unit := time.Second
	switch {
	case d >= 24*time.Hour:
		unit = time.Hour
	case d >= time.Hour:
		unit = time.Minute
	case d < 10*time.Second:
		unit = time.Second / 10
	}
	return config.FormatDuration(max(d, 0).Round(unit))
}
