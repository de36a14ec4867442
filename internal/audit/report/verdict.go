package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Verdict is how a run, a table or a step came out.
type Verdict string

// The verdicts.
const (
	// Pass: all that was to be done was done, and nothing is wrong.
	Pass Verdict = "pass"
	// Incomplete: nothing wrong was found, but some of the work could not be done.
	Incomplete Verdict = "incomplete"
	// Error: the work broke off, which says nothing about the replica.
	Error Verdict = "error"
	// Interrupted: the run was told to stop.
	Interrupted Verdict = "interrupted"
	// Fail: something is wrong. No later mishap hides that.
	Fail Verdict = "fail"
)

var worstFirst = []Verdict{Fail, Interrupted, Error, Incomplete, Pass}

// Worst returns the gravest of the verdicts. Empty ones are ignored, and none at all is Incomplete.
func Worst(verdicts ...Verdict) Verdict {
	for _, verdict := range worstFirst {
		if slices.Contains(verdicts, verdict) {
			return verdict
		}
	}
	return Incomplete
}

// Conclude settles the verdicts and the summary, so that none can look better
// than what is listed under it, and puts the worst tables first. Publish calls it.
func (r *Report) Conclude() {
	r.noteLevel()
	verdicts := []Verdict{r.Verdict, r.impliedVerdict(r.Error)}
	for i := range r.Tables {
		table := &r.Tables[i]
		table.Verdict = Worst(table.Verdict, table.impliedVerdict(table.Error))
		verdicts = append(verdicts, table.Verdict)
	}
	r.Verdict = Worst(verdicts...)
	slices.SortStableFunc(r.Tables, func(a, b Table) int {
		return cmp.Or(slices.Index(worstFirst, a.Verdict)-slices.Index(worstFirst, b.Verdict), strings.Compare(a.Name, b.Name))
	})
	if r.Summary == "" {
		r.Summary = r.countTables()
	}
}

// impliedVerdict is the verdict that the findings and an error call for. It is empty if they call for none.
func (d *Details) impliedVerdict(failure string) Verdict {
	switch {
	case slices.ContainsFunc(d.Findings, Finding.open):
		return Fail
	case failure != "":
		return Error
	}
	return ""
}

var outcomes = map[Verdict]string{
	Pass: "passed", Fail: "failed", Incomplete: "incomplete", Error: "stopped by an error", Interrupted: "interrupted",
}

func (r *Report) countTables() string {
	counts := map[Verdict]int{}
	for i := range r.Tables {
		counts[r.Tables[i].Verdict]++
	}
	var parts []string
	for _, verdict := range worstFirst {
		if counts[verdict] > 0 {
			parts = append(parts, humanize.Comma(int64(counts[verdict]))+" "+outcomes[verdict])
		}
	}
	if len(parts) == 0 {
		return "No table was examined."
	}
	return english.Plural(len(r.Tables), "table", "") + ": " + strings.Join(parts, ", ") + "."
}
