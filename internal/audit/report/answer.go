package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Headline is the verdict in words.
func (v view) Headline() string {
	if v.Kind == Period {
		switch v.Verdict {
		case Pass:
			return "No exception found"
		case Fail:
			return "Exceptions found"
		case Incomplete:
			return "The evidence has gaps"
		}
	}
	return capital(outcomes[v.Verdict])
}

// Shortfall is added to a period's headline if its tables were not replicated for all of it.
func (v view) Shortfall() string {
	if v.Period == nil {
		return ""
	}
	words, whole := v.TimeCovered()
	switch {
	case whole:
		return ""
	case v.Verdict == Pass:
		return "but " + words
	}
	return "and " + words
}

// Caveat says which targets a run that passed has missed.
func (v view) Caveat() string {
	var missed []string
	if v.Recovery.Missed() || slices.ContainsFunc(v.Tables, func(t Table) bool { return t.Recovery.Missed() }) {
		missed = append(missed, "recovery took longer than its target")
	}
	if slices.ContainsFunc(v.Tables, func(t Table) bool { return t.Lag.Breached() }) {
		missed = append(missed, "lag is over its target")
	}
	if slices.ContainsFunc(v.Tables, func(t Table) bool { return t.Loss != nil && len(t.Loss.Missing) > 0 }) {
		missed = append(missed, "commits of the source are missing")
	}
	if slices.ContainsFunc(v.Exposed(), func(c Coverage) bool { return c.State != Excluded }) {
		missed = append(missed, "not every selected table is protected")
	}
	if v.Verdict != Pass || len(missed) == 0 {
		return ""
	}
	return "But " + english.OxfordWordSeries(missed, "and") + "."
}

// CoverageWords says which tables the report covers.
func (v view) CoverageWords() string {
	tables := english.Plural(len(v.Tables), "table", "")
	if len(v.Scope.Requested) > 0 {
		tables += ", asked for as " + clip(SomeOf(v.Scope.Requested))
	}
	switch {
	case v.Period != nil:
		words, _ := v.TimeCovered()
		return tables + "; " + words
	case len(v.Coverage) == 0:
		return tables + "; the source's other tables were not counted"
	}
	counts := map[Protection]int{}
	for _, c := range v.Coverage {
		counts[c.State]++
	}
	words := fmt.Sprintf("%d of %s protected", counts[Protected], english.Plural(len(v.Coverage), "source table", ""))
	var rest []string
	for _, state := range protections {
		if state != Protected && counts[state] > 0 {
			rest = append(rest, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.TrimSuffix(words+"; "+strings.Join(rest, ", "), "; ")
}

// RecoveryWords gives the longest recovery time against its target.
func (v view) RecoveryWords() string {
	var timed []timing
	for i := range v.Tables {
		timed = append(timed, timing{v.Tables[i].Recovery, v.Tables[i].Name})
	}
	for _, entry := range cmp.Or(v.Period, &Window{}).Reports {
		timed = append(timed, timing{entry.Recovery, fmt.Sprintf("report %d", entry.Number)})
	}
	timed = slices.DeleteFunc(timed, func(t timing) bool { return t.Recovery == nil })
	switch {
	case v.Recovery != nil:
		return v.Recovery.String()
	case len(timed) > 0:
		return longestOf(timed)
	case v.Kind == Drill || v.Kind == Period:
		return "Not measured: no drill ran to its end"
	case v.Kind.ChangesRole():
		return fmt.Sprintf("This command took %s, without the time to decide and to move engines", v.Took())
	}
	return "Not measured: a drill does that"
}

type timing struct {
	*Recovery
	of string
}

func longestOf(timed []timing) string {
	longest := slices.MaxFunc(timed, func(a, b timing) int { return cmp.Compare(a.Took, b.Took) })
	words := longest.String()
	if longest.RTO == 0 {
		words += ", with no target set"
	}
	if len(timed) == 1 {
		return words
	}
	words += fmt.Sprintf(" (the longest of %d: %s)", len(timed), longest.of)
	// Each table has its own target, so a quicker one may have missed it.
	if missed := slices.DeleteFunc(timed, func(t timing) bool { return !t.Missed() }); len(missed) > 0 {
		words += fmt.Sprintf("; %d over target", len(missed))
	}
	return words
}

// OutcomeWords counts what a change of role made of the tables.
func (v view) OutcomeWords() string {
	counts := map[string]int{}
	for i := range v.Tables {
		counts[v.Tables[i].Outcome()]++
	}
	delete(counts, "")
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	return strings.Join(parts, ", ")
}

// LossWords sums up what promoted or restored tables lack. It is empty for other runs.
func (v view) LossWords() string {
	var stated, lacking, unknown int
	var since time.Time
	for i := range v.Tables {
		loss := v.Tables[i].Loss
		if loss == nil {
			continue
		}
		stated++
		if len(loss.Missing) > 0 {
			lacking++
		}
		if !loss.UnknownSince.IsZero() {
			unknown++
			if since.IsZero() || loss.UnknownSince.Before(since) {
				since = loss.UnknownSince
			}
		}
	}
	var parts []string
	if lacking > 0 {
		parts = append(parts, "commits are known to be missing from "+english.Plural(lacking, "table", ""))
	}
	if unknown > 0 {
		parts = append(parts, fmt.Sprintf("unknown for %s, last seen as early as %s",
			english.Plural(unknown, "table", ""), timeWords(since)))
	}
	if stated > 0 && len(parts) == 0 {
		return "None in " + english.Plural(stated, "table", "") + ": the source had no later commit"
	}
	return capital(strings.Join(parts, "; "))
}

// LagWords sums up the tables' lags.
func (v view) LagWords() string {
	var worst *Lag
	var over, unknown int
	for i := range v.Tables {
		switch lag := v.Tables[i].Lag; {
		case lag == nil:
		case lag.Behind == nil:
			unknown++
		default:
			if lag.Breached() {
				over++
			}
			if worst == nil || *lag.Behind > *worst.Behind {
				worst = lag
			}
		}
	}
	if worst == nil {
		return "Unknown"
	}
	words := "At most " + worst.Behind.String() + "; none over target"
	if over > 0 {
		words = english.Plural(over, "table", "") + " over target; greatest lag " + worst.Behind.String()
	}
	if unknown > 0 {
		words = fmt.Sprintf("Unknown for %s. Of the others: %s", english.Plural(unknown, "table", ""), strings.ToLower(words))
	}
	return words
}

// TotalWords adds up what was examined.
func (v view) TotalWords() string {
	var sum Totals
	for i := range v.Tables {
		t := v.Tables[i].Totals
		sum.Files += t.Files
		sum.Bytes += t.Bytes
		sum.FilesHashed += t.FilesHashed
	}
	return fmt.Sprintf("%s files, %s; checksums compared for %s",
		humanize.Comma(sum.Files), humanize.IBytes(uint64(sum.Bytes)), humanize.Comma(sum.FilesHashed))
}

// Took is the length of the run.
func (v view) Took() Duration { return Span{v.Started, v.Ended}.Length() }
