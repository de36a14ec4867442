package lifecycletest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// columns are those of the table in docs/reference/support.md, each with the steps that it stands for.
var columns = []struct {
	title string
	steps []string
}{
	{"Sync, evolve, expire, verify", []string{stepSync, stepEvolve, stepExpire, stepVerify}},
	{"Drill", []string{stepDrill}},
	{"Restore beside", []string{stepRestoreBeside}},
	{"Restore in place", []string{stepRestoreInPlace}},
	{"Re-created table", []string{stepRecreate}},
	{"Promote, fail back, and again", []string{stepPromote, stepFailback, stepSecondFailover}},
	{"Undo", []string{stepUndo}},
	{"Stranded commit", []string{stepStranded}},
	{"Space or `$` in a name", []string{stepOddName}},
	{"Views", []string{stepView}},
	{"Failback of a view", []string{stepView, stepViewFailback}},
}

// verdict says what the suite shows of some steps.
func verdict(kind Kind, steps []string) string {
	var limits []string
	for _, role := range []Role{Source, Destination} {
		refused := func(format int) bool {
			return slices.ContainsFunc(steps, func(step string) bool {
				_, refused := refusalOf(kind, role, step, format)
				return refused
			})
		}
		switch {
		case refused(2):
			limits = append(limits, "not as "+string(role))
		case refused(3):
			limits = append(limits, "v3 not as "+string(role))
		}
	}
	switch {
	case steps[0] == stepView && !kind.Views || steps[0] == stepOddName && kind.PlainNames:
		return "has none"
	case kind.CurrentOnly && steps[0] == stepSync:
		return "v2, current snapshot only"
	case limits == nil:
		return "yes"
	}
	return strings.Join(limits, "; ")
}

func TestTheDocsHaveTheTableOfRefusals(t *testing.T) {
	row := func(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	titles := []string{"Catalog", "Run on"}
	for _, column := range columns {
		titles = append(titles, column.title)
	}
	table := row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
	for _, kind := range append(slices.Clone(InProcess), Java, Nessie) {
		cells := []string{kind.Name, kind.RunOn}
		for _, column := range columns {
			cells = append(cells, verdict(kind, column.steps))
		}
		table += row(cells...)
	}
	page, err := os.ReadFile("../../../docs/reference/support.md")
	must(t, err)
	if !strings.Contains(string(page), "\n"+table+"\n") {
		t.Errorf("docs/reference/support.md lacks this table:\n%s", table)
	}
}
