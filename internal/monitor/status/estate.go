package status

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
)

// unselectedShown bounds the names in a report. A verification's coverage has them all.
const unselectedShown = 100

// Summary counts a report's tables by their protection.
type Summary struct {
	Protected   int `json:"protected"`
	AtRisk      int `json:"at_risk"`
	Unprotected int `json:"unprotected"`
	Promoted    int `json:"promoted"`
}

// Tables is how many there are in all.
func (s *Summary) Tables() int { return s.Protected + s.AtRisk + s.Unprotected + s.Promoted }

func (s *Summary) add(protection Protection) {
	switch protection {
	case Protected:
		s.Protected++
	case AtRisk:
		s.AtRisk++
	case Unprotected:
		s.Unprotected++
	case Primary:
		s.Promoted++
	}
}

// Unselected are the source's tables that the config does not replicate.
type Unselected struct {
	// Count is of those that no pattern selects, and Tables names the first of them.
	Count  int      `json:"count"`
	Tables []string `json:"tables,omitempty"`
	// Excluded counts those that a ! rule leaves out on purpose.
	Excluded int `json:"excluded"`
	// Partial says that some of the catalog could not be listed.
	Partial bool `json:"partial,omitempty"`
}

func (u *Unselected) sentence() string {
	return fmt.Sprintf("No pattern selects %s at the source: %s.", Count(u.Count, "more table"), ListNames(u.Tables, u.Count))
}

// CountUnselected lists the whole catalog. It returns nil if none of it could be listed.
func CountUnselected(ctx context.Context, tables *selection.Selector, source catalog.Reader) *Unselected {
	surveyed, err := tables.Survey(ctx, source)
	if err != nil && len(surveyed) == 0 {
		return nil
	}
	unselected := &Unselected{Partial: err != nil}
	for _, entry := range surveyed {
		switch {
		case entry.Selected:
		case entry.Excluded:
			unselected.Excluded++
		default:
			unselected.Count++
			if len(unselected.Tables) < unselectedShown {
				unselected.Tables = append(unselected.Tables, entry.Name.String())
			}
		}
	}
	return unselected
}

// Headline answers "are we protected?" for all the report's tables.
func (r *Report) Headline() string {
	all, s := len(r.Tables), r.Summary
	switch {
	case all == 0:
		return "No table is known yet."
	case all == 1 && s.Protected == 1:
		return "The table is protected."
	case all == s.Protected:
		return "All " + Count(all, "table") + " are protected."
	}
	var rest []string
	add := func(count int, words string) {
		if count > 0 {
			rest = append(rest, humanize.Comma(int64(count))+" "+words)
		}
	}
	add(s.Unprotected, "unprotected")
	add(s.AtRisk, "at risk")
	add(s.Promoted, "promoted")
	return fmt.Sprintf("%s of %s protected: %s.", humanize.Comma(int64(s.Protected)), Count(all, "table"), strings.Join(rest, ", "))
}

// SourceIsDown reports whether the source as a whole has failed.
func (r *Report) SourceIsDown() bool {
	return slices.ContainsFunc(r.Tables, func(t Table) bool { return t.SourceDown })
}

// Caveats say what the headline does not cover.
func (r *Report) Caveats() (caveats []string) {
	switch u := r.Unselected; {
	case u == nil:
	case u.Count > 0:
		caveats = append(caveats, u.sentence())
	case u.Partial:
		caveats = append(caveats, "Parts of the source cannot be listed, and may hold tables that no pattern selects.")
	}
	var unverified, undrilled, late int
	for i := range r.Tables {
		t := &r.Tables[i]
		if t.MetadataLocation == "" || t.State == Promoted {
			continue
		}
		if !t.LagAsOf.IsZero() {
			late++
		}
		if t.Verification.Time.IsZero() {
			unverified++
		}
		if t.Drill.Time.IsZero() {
			undrilled++
		}
	}
	if late > 0 {
		caveats = append(caveats, "Polled less often than the interval, so that the lag may leave out recent commits: "+Count(late, "table")+
			". `icemirror doctor` says what poll-rate allows.")
	}
	if unverified > 0 && r.ReportsError == "" {
		caveats = append(caveats, "Never verified: "+Count(unverified, "table")+".")
	}
	if undrilled > 0 && r.ReportsError == "" {
		caveats = append(caveats, "Never drilled: "+Count(undrilled, "table")+".")
	}
	if r.ListingError != "" && !r.SourceIsDown() {
		caveats = append(caveats, "Tables that have no replica may be missing: "+r.ListingError)
	}
	if r.ReloadError != "" {
		caveats = append(caveats, "The replicator's last reload failed, and the earlier config is in force: "+r.ReloadError)
	}
	return caveats
}
