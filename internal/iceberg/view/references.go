package view

import (
	"slices"
	"strings"
)

var (
	// clauses end a list of tables.
	clauses = strings.Fields("SELECT WHERE GROUP HAVING ORDER LIMIT OFFSET FETCH UNION INTERSECT EXCEPT MINUS WINDOW QUALIFY " +
		"CLUSTER DISTRIBUTE SORT VALUES")
	// afterTable may follow a table's name, and are not its alias.
	afterTable = slices.Concat(clauses, strings.Fields("JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ON USING LATERAL"))
)

// Reference is a place where a query names a table or a view.
type Reference struct {
	// Levels are as the SQL has them, without quotes.
	Levels     []string
	start, end int
	// bare says that the query gives the table no alias, and so calls it by its name.
	bare bool
}

// scope is a query, or what stands between brackets.
type scope struct {
	// selects tells a query's FROM from that of a function such as EXTRACT.
	selects bool
	// listsTables is set from FROM to the next clause, and wantsTable where a table's name may come next.
	listsTables, wantsTable bool
	// defines is set within WITH.
	defines, recursive bool
	// defining is the name whose query comes next in WITH, and defined are the names before it.
	defining string
	defined  []string
}

// References finds the names that follow FROM and JOIN, but for those that WITH defines.
// It goes by keywords and brackets, since no one grammar covers all dialects.
func (q Query) References() (found []Reference) {
	// The empty tokens at both ends spare the loop its bounds.
	tokens := slices.Concat([]token{{}, {}}, q.tokens(), []token{{}})
	scopes := []*scope{{selects: true}}
	for i := 2; i < len(tokens)-1; i++ {
		t, next, s := tokens[i], tokens[i+1], scopes[len(scopes)-1]
		wanted := s.wantsTable
		s.wantsTable = false
		switch {
		case t.word == "(" || t.word == "[":
			scopes = append(scopes, &scope{listsTables: wanted, wantsTable: wanted})
		case (t.word == ")" || t.word == "]") && len(scopes) > 1:
			scopes = scopes[:len(scopes)-1]
			if outer := scopes[len(scopes)-1]; outer.defines && next.word != "AS" {
				outer.defined = append(outer.defined, outer.defining)
				outer.defining, outer.defines = "", next.word == ","
			}
		case t.word == "WITH" && (tokens[i-1].word == "(" || i == 2):
			*s = scope{selects: true, defines: true}
		case s.defines:
			s.define(t)
		case t.word == "FROM":
			compares := tokens[i-1].word == "DISTINCT" && (tokens[i-2].word == "IS" || tokens[i-2].word == "NOT")
			if s.selects && !compares {
				s.listsTables, s.wantsTable = true, true
			}
		case t.word == "JOIN":
			s.listsTables, s.wantsTable = true, true
		case t.word == ",":
			s.wantsTable = s.listsTables
		case t.word == "LATERAL" && next.word == "VIEW", slices.Contains(clauses, t.word):
			s.listsTables, s.selects = false, s.selects || t.word == "SELECT"
		case wanted && t.word != "LATERAL" && t.levels != nil && next.word != "(" && !isDefined(scopes, t.levels):
			bare := next.levels == nil || slices.Contains(afterTable, next.word)
			found = append(found, Reference{Levels: t.levels, start: t.start, end: t.end, bare: bare})
		}
	}
	return found
}

func (s *scope) define(t token) {
	switch {
	case t.word == "RECURSIVE":
		s.recursive = true
	case s.defining == "" && len(t.levels) == 1:
		s.defining = strings.ToLower(t.levels[0])
	}
}

func isDefined(scopes []*scope, levels []string) bool {
	name := strings.ToLower(levels[0])
	return len(levels) == 1 && slices.ContainsFunc(scopes, func(s *scope) bool {
		return slices.Contains(s.defined, name) || s.recursive && s.defining == name
	})
}

// Rename returns the SQL with other tables of the same namespaces in it. A reference stays if its new name is empty.
// Each old name becomes an alias, so that columns which are qualified by it are still found.
func (q Query) Rename(newName func(Reference) string) string {
	var text strings.Builder
	done := 0
	for _, reference := range q.References() {
		name, old := newName(reference), q.SQL[reference.start:reference.end]
		if name == "" {
			continue
		}
		if quote := quoteOf(old); quote != "" {
			name = quote + strings.ReplaceAll(name, quote, quote+quote) + quote
		}
		if reference.bare {
			name += " " + old
		}
		text.WriteString(q.SQL[done:reference.start] + name)
		done = reference.end
	}
	return text.String() + q.SQL[done:]
}
