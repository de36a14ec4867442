package report

import "time"

// Span is a stretch of time, which does not include To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Length is how long the span lasts.
func (s Span) Length() Duration { return Duration(s.To.Sub(s.From)) }

// Window is what a period report covers, and the reports that were made in it.
type Window struct {
	Span
	Verifications Tally `json:"verifications"`
	Drills        Tally `json:"drills"`
	// Reports leaves out verifications that passed, and other period reports.
	Reports []Entry `json:"reports,omitempty"`
}

// Entry cites another report.
type Entry struct {
	Number   int64     `json:"number"`
	SHA256   string    `json:"sha256"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	Verdict  Verdict   `json:"verdict"`
	Summary  string    `json:"summary"`
	Recovery *Recovery `json:"recovery,omitempty"`
}

// Tally counts runs by how they came out.
type Tally struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Other are those that were incomplete, met an error or were interrupted.
	Other    int       `json:"other"`
	LastPass time.Time `json:"last_pass,omitzero"`
}

// Add counts a run. Runs come in order.
func (t *Tally) Add(verdict Verdict, at time.Time) {
	switch verdict {
	case Pass:
		t.Passed++
		t.LastPass = at
	case Fail:
		t.Failed++
	default:
		t.Other++
	}
}

// History is one table's part of a period.
type History struct {
	// RPO is the target at the end of the period.
	RPO Duration `json:"rpo_seconds"`
	// Targets are all that held in the period, for the page. The JSON has their changes among Events.
	Targets   []Target `json:"-"`
	Publishes int64    `json:"publishes"`
	// WorstLag is nil if the lag was known at no time.
	WorstLag *Duration `json:"worst_lag_seconds"`
	// Peaks has the greatest known lag in each of equal parts of the period.
	Peaks    []Duration `json:"peak_lag_seconds"`
	Breaches Stretches  `json:"breaches"`
	// Gaps are the times in which nothing shows what the lag was.
	Gaps Stretches `json:"gaps"`
	// Apart are the times in which there was no lag to measure, such as the first seed or a promotion.
	Apart []Phase `json:"apart,omitempty"`

	Verifications Tally   `json:"verifications"`
	Drills        Tally   `json:"drills"`
	Events        []Event `json:"events,omitempty"`
}

// Target is the RPO from a time on.
type Target struct {
	From time.Time
	RPO  Duration
}

// Stretches adds up spans of one sort. Spans, in order of time, may be only the longest of them.
type Stretches struct {
	Count   int      `json:"count"`
	Longest Duration `json:"longest_seconds"`
	Total   Duration `json:"total_seconds"`
	Spans   []Span   `json:"spans,omitempty"`
}

// Phase is a span with a name, such as "first seed".
type Phase struct {
	Span
	Name string `json:"name"`
}

// Event is something that happened to a table, from its receipts or from a report.
type Event struct {
	Time time.Time `json:"time"`
	What string    `json:"what"`
	// Evidence is the receipt or report that says so.
	Evidence string `json:"evidence"`
}
