package report

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

const (
	// fewTables is how many tables may each have a section even when they have nothing to tell.
	fewTables = 12
	// rowsOnPage bounds a table's lists on the page, which says when the JSON has more.
	rowsOnPage = 200
	// namesInLine is how many tables a sentence names.
	namesInLine = 3
)

//go:embed page
var pageFiles embed.FS

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"capital": capital,
	"clip":    clip,
	"count":   humanize.Comma,
	"date":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
	"join":    strings.Join,
	"longest": longest,
	"plural":  func(n int, noun string) string { return english.Plural(n, noun, "") },
	"share":   shareWords,
	"sign":    func(v Verdict) string { return signs[v] },
	"size":    func(n int64) string { return humanize.IBytes(uint64(n)) },
	"time":    timeWords,
	"title":   func(k Kind) string { return cmp.Or(titles[k], string(k)) },

	// These cut a list to what the page has room for.
	"entries":  shown[Entry],
	"events":   shown[Event],
	"findings": shownFindings,
	"lines":    shown[string],
	"repairs":  shown[Repair],
	"shared":   shown[sharedEvent],
}).ParseFS(pageFiles, "page/*"))

// view is a report as the page arranges it.
type view struct {
	*Report
	// Troubled are the tables that did not pass. Passed have sections too, and Plain only a row.
	Troubled, Passed, Plain []section
	HasLag, HasTotals       bool
}

type section struct {
	*Table
	Number int
	Period *Window
	// Undone is what left the table incomplete.
	Undone string
	// Plain says that the table has a row and no section.
	Plain bool
}

func (r *Report) page() ([]byte, error) {
	v := view{Report: r}
	for i := range r.Tables {
		t := &r.Tables[i]
		s := section{Table: t, Number: i + 1, Period: r.Period}
		switch {
		case t.Verdict != Pass:
			v.Troubled = append(v.Troubled, s)
		case len(r.Tables) <= fewTables || len(t.Findings)+len(t.Repairs) > 0 || t.Loss != nil || s.trouble() != "":
			v.Passed = append(v.Passed, s)
		default:
			s.Plain = true
			v.Plain = append(v.Plain, s)
		}
		v.HasLag = v.HasLag || t.Lag != nil
		v.HasTotals = v.HasTotals || t.Totals != Totals{}
	}
	v.explainIncomplete()
	var out bytes.Buffer
	err := pageTemplate.Execute(&out, v)
	return out.Bytes(), err
}

// Rows are the tables of the overview. Those in the appendix are not listed twice.
func (v view) Rows() []section { return slices.Concat(v.Troubled, v.Passed) }

// All are the tables, the worst first.
func (v view) All() []section { return slices.Concat(v.Troubled, v.Passed, v.Plain) }

// JSONPattern matches the report's JSON file wherever it is: the destination calls it by its number alone.
func (v view) JSONPattern() string {
	if v.Seal.Number == 0 {
		return v.Seal.Name + jsonSuffix
	}
	return numberName(v.Seal.Number) + "*" + jsonSuffix
}

// which names some of the tables without filling sheets with names.
func (v view) which(names []string) string {
	if len(names) == len(v.Tables) && len(names) > 1 {
		return "all tables"
	}
	return SomeOf(names)
}

// SomeOf gives the first few names, and counts the rest.
func SomeOf(names []string) string {
	if len(names) <= namesInLine {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesInLine], ", "), len(names)-namesInLine)
}

// Exposed are the source tables that are not protected, the gravest first.
func (v view) Exposed() []Coverage {
	exposed := slices.DeleteFunc(slices.Clone(v.Coverage), func(c Coverage) bool { return c.State == Protected })
	slices.SortStableFunc(exposed, func(a, b Coverage) int {
		return slices.Index(protections, a.State) - slices.Index(protections, b.State)
	})
	return exposed
}

// Covered names the source tables that are protected.
func (v view) Covered() (names []string) {
	for _, c := range v.Coverage {
		if c.State == Protected {
			names = append(names, c.Table)
		}
	}
	return names
}

// excerpt is the start of a list.
type excerpt[T any] struct {
	Rows []T
	More string
}

func firstOf[T any](all []T, limit int, whereElse string) excerpt[T] {
	if len(all) <= limit {
		return excerpt[T]{Rows: all}
	}
	return excerpt[T]{all[:limit], fmt.Sprintf("And %s more, %s.", humanize.Comma(int64(len(all)-limit)), whereElse)}
}

func shown[T any](all []T) excerpt[T] { return firstOf(all, rowsOnPage, "which the JSON report lists") }

// shownFindings does not let notices crowd a problem off the page.
func shownFindings(all []Finding) excerpt[Finding] {
	problems := slices.DeleteFunc(slices.Clone(all), func(f Finding) bool { return !f.open() })
	return shown(slices.Concat(problems, slices.DeleteFunc(slices.Clone(all), Finding.open)))
}
