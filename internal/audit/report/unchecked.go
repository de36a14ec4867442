package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// uncheckedOnPage is how many kinds of what was not checked the first sheet has room for.
const uncheckedOnPage = 6

// leftOutByLevel is what a verification of each level does not look at.
var leftOutByLevel = map[string][]string{
	"structure": {
		"The bytes of data files: they were not read, since the level structure checks only that each file is there at its size.",
		rowsLeftOut,
	},
	"content": {rowsLeftOut},
}

const rowsLeftOut = "Rows: none was read or compared, since only the level rows does that."

// noteLevel says what the level leaves out, whatever the tables hold.
func (r *Report) noteLevel() {
	if leftOut := leftOutByLevel[r.Scope.Level]; r.Kind == Verify && !slices.Contains(r.NotChecked, rowsLeftOut) {
		r.NotChecked = slices.Concat(leftOut, r.NotChecked)
	}
}

var (
	// example is the end of a sentence such as "Bytes: not in the sample (12 files, such as s3://…)."
	example = regexp.MustCompile(` \(.*\)\.?$`)
	// particular is a word that differs between sentences of one kind: a path, a table's name or a number.
	particular = regexp.MustCompile(`\S*(/|\d|\S\.\S)\S*`)
)

// stemOf is a sentence without its example.
func stemOf(text string) string { return capital(sentence(example.ReplaceAllString(text, ""))) }

func kindOf(text string) string { return particular.ReplaceAllString(stemOf(text), "*") }

func subjectOf(text string) string {
	subject, _, _ := strings.Cut(stemOf(text), ":")
	return subject
}

// unchecked is one kind of thing that was not checked.
type unchecked struct {
	What, Where string
	// others counts the sentences of the kind that read otherwise.
	others int
	tables []string
}

// Unchecked says each kind once, however many tables or files it holds for.
func (v view) Unchecked() (list []*unchecked) {
	kinds := map[string]*unchecked{}
	add := func(text string) *unchecked {
		kind := kinds[kindOf(text)]
		if kind == nil {
			kind = &unchecked{What: stemOf(text)}
			kinds[kindOf(text)] = kind
			list = append(list, kind)
		} else if kind.What != stemOf(text) {
			kind.others++
		}
		return kind
	}
	ofTheRun := map[string]bool{}
	for _, text := range v.NotChecked {
		add(text)
		ofTheRun[subjectOf(text)] = true
	}
	for i := range v.Tables {
		for _, text := range v.Tables[i].NotChecked {
			if !ofTheRun[subjectOf(text)] {
				kind := add(text)
				kind.tables = append(kind.tables, v.Tables[i].Name)
			}
		}
	}
	for _, kind := range list {
		kind.Where = v.which(slices.Compact(kind.tables))
		if kind.others > 0 {
			kind.Where = strings.TrimSuffix(fmt.Sprintf("and %d more like it; %s", kind.others, kind.Where), "; ")
		}
	}
	return list
}

// FirstUnchecked is the part of the list that fits on the first sheet.
func (v view) FirstUnchecked() excerpt[*unchecked] {
	return firstOf(v.Unchecked(), uncheckedOnPage, "under “Scope and method”")
}

// LaterUnchecked is the rest of the list.
func (v view) LaterUnchecked() []*unchecked {
	all := v.Unchecked()
	return all[min(len(all), uncheckedOnPage):]
}

// explainIncomplete gives each incomplete table a reason. It prefers an omission that the tables which passed do not share.
func (v view) explainIncomplete() {
	usual := map[string]bool{}
	for _, s := range slices.Concat(v.Passed, v.Plain) {
		for _, text := range s.NotChecked {
			usual[kindOf(text)] = true
		}
	}
	for i, s := range v.Troubled {
		for _, text := range s.NotChecked {
			if s.Verdict == Incomplete && (!usual[kindOf(text)] || v.Troubled[i].Undone == "") {
				v.Troubled[i].Undone = text
			}
		}
	}
}
