package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// output is the part of every command's JSON that the model reads.
type output struct {
	Tables []result      `json:"tables"`
	Points []listedPoint `json:"recovery_points"`
}

type listedPoint struct {
	Table    string `json:"table"`
	ID       string `json:"point"`
	Metadata string `json:"metadata_location"`
	Pins     []pin  `json:"pins"`
}

type pin struct {
	Name string `json:"name"`
}

// kept is a table's name in a drill's output, and a pinned point in that of a restore to the source.
type kept struct {
	Table, Point, Pin string
}

func (k *kept) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &k.Table) == nil {
		return nil
	}
	type fields kept
	return json.Unmarshal(data, (*fields)(k))
}

// result is one table's entry.
type result struct {
	Table string `json:"table"`
	// A command gives one of these three.
	Status  string `json:"status"`
	Verdict string `json:"verdict"`
	State   string `json:"state"`

	Protection    string `json:"protection"`
	SourceDown    bool   `json:"source_down"`
	Change        string `json:"change"`
	Lifecycle     string `json:"lifecycle"`
	Reason        string `json:"reason"`
	Error         string `json:"error"`
	Advice        string `json:"advice"`
	Folder        string `json:"folder"`
	As            string `json:"as"`
	Kept          kept   `json:"kept"`
	Point         string `json:"point"`
	RecoveryPoint string `json:"recovery_point"`
	Loss          struct {
		Statement string `json:"statement"`
	} `json:"loss"`
	Warnings []string `json:"warnings"`
	Findings []struct {
		Message string `json:"message"`
	} `json:"findings"`
	Files     int      `json:"files_deleted"`
	Versions  int      `json:"versions_deleted"`
	Markers   int      `json:"markers_deleted"`
	Pins      []pin    `json:"pins"`
	StillHeld []string `json:"still_held"`
}

func (r result) word() string { return cmp.Or(r.Status, r.Verdict, r.State) }

func (r result) message() string {
	parts := []string{r.Error, r.Reason, r.Advice}
	for _, finding := range r.Findings {
		parts = append(parts, finding.Message)
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// output is empty if the command printed none, and for `run`, whose lines are each true only of their moment.
func (p *process) output() (decoded output) {
	if p.stdout.Len() == 0 || p.isOneOf("run") {
		return decoded
	}
	if err := json.Unmarshal(p.stdout.Bytes(), &decoded); err != nil {
		p.world.violate("the output is not JSON", "`%s`: %v in %s", p, err, p.stdout.String())
	}
	return decoded
}

// words returns each table's status, sorted.
func (p *process) words() (words []string) {
	for _, r := range p.output().Tables {
		words = append(words, r.Table+" "+r.word())
	}
	slices.Sort(words)
	return words
}

func (p *process) logOutcome() {
	w, tables := p.world, p.output().Tables
	if p.isOneOf("run") {
		tables = p.changes()
	}
	w.detail("exit %d", p.code)
	for _, r := range tables {
		w.detail("%s", strings.Join(strings.Fields(r.Table+" "+r.word()+" "+r.Lifecycle+" "+r.message()), " "))
		for _, warning := range slices.Concat(r.Warnings, r.StillHeld) {
			w.detail("  %s", warning)
		}
		w.tally[p.kind.name+": "+cmp.Or(r.Lifecycle, r.word())]++
	}
	if p.code != 0 && len(tables) == 0 {
		lines := strings.Split(strings.TrimSpace(p.stderr.String()), "\n")
		w.detail("%s", strings.Join(lines[max(len(lines)-2, 0):], "\n"))
	}
}
