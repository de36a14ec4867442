package report

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// exceptionsOnPage keeps what was not checked on the first sheet too.
const exceptionsOnPage = 6

// exception is a line of the first sheet: a table, or the whole run, and what is wrong with it.
type exception struct {
	Name, Why string
	// Number is that of the table's section, if it has one.
	Number int
}

// Exceptions lists what the first sheet must point out, the gravest first.
func (v view) Exceptions() excerpt[exception] {
	var all []exception
	if why := v.Problems(); why != "" {
		all = append(all, exception{Name: "The whole run", Why: why})
	}
	named := map[string]bool{}
	for _, s := range v.All() {
		if why := s.trouble(); why != "" {
			all = append(all, exception{s.Name, why, s.Number})
			named[s.Name], named[s.Source] = true, true
		}
	}
	for _, c := range v.Exposed() {
		if c.State != Excluded && !named[c.Table] {
			all = append(all, exception{Name: c.Table, Why: fmt.Sprintf("%s: %s", capital(string(c.State)), sentence(c.Reason))})
		}
	}
	return firstOf(all, exceptionsOnPage, "in the pages that follow")
}

// trouble says in a line why a table is an exception. It is empty if it is none.
func (s section) trouble() string {
	switch problems := s.Problems(); {
	case problems != "":
		return problems
	case s.Error != "":
		return "Stopped: " + sentence(s.Error)
	case s.Verdict == Incomplete && s.Undone != "":
		return "Not checked: " + sentence(s.Undone)
	case s.Verdict == Incomplete && len(s.Findings) > 0:
		return capital(sentence(s.Findings[len(s.Findings)-1].Message))
	case s.Verdict != Pass:
		return capital(outcomes[s.Verdict]) + "."
	case s.Recovery.Missed():
		return fmt.Sprintf("Recovery took %s.", s.Recovery)
	case s.Lag.Breached():
		return fmt.Sprintf("The lag is %s.", s.Lag)
	case s.Loss != nil && len(s.Loss.Missing) > 0:
		return "It lacks commits of the source: " + sentence(strings.Join(s.Loss.Missing, "; "))
	}
	return ""
}

// Problems gives in words the first open problem of each code.
func (d *Details) Problems() string {
	var codes, words []string
	more := 0
	for _, f := range d.Findings {
		switch {
		case !f.open():
		case slices.Contains(codes, f.Code):
			more++
		case f.Path != "":
			codes = append(codes, f.Code)
			words = append(words, fmt.Sprintf("%s (%s).", capital(strings.TrimSuffix(f.Message, ".")), path.Base(f.Path)))
		default:
			codes = append(codes, f.Code)
			words = append(words, capital(sentence(f.Message)))
		}
	}
	if more > 0 {
		words = append(words, "And "+english.Plural(more, "more problem", "")+".")
	}
	return strings.Join(words, " ")
}
