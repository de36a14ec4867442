package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/verify"
)

// findingsShown is how many of a table's findings go to the terminal. The report has all.
const findingsShown = 20

// describeVerification takes the error from storing the report too.
func describeVerification(result verify.Result, unstored error, typed commandLine) *page {
	p := &page{summary: result.Summary}
	var repairable []string
	for _, table := range result.Tables {
		p.add(describeVerified(table))
		if strings.Contains(table.Advice, " --repair`") {
			repairable = append(repairable, table.Table)
		}
	}
	p.remarks = prefixed("The warehouse: ", result.Notices)
	if result.Page != "" {
		signed := "unsigned"
		if result.Signed {
			signed = "signed"
		}
		p.remark("The report (%s) says what was not checked: %s", signed, result.Page)
	}
	if result.Error != "" {
		p.troubles = append(p.troubles, result.Error)
	}
	if unstored != nil {
		p.troubles = append(p.troubles, unstored.Error())
	}
	dryRun, _ := typed.cmd.Flags().GetBool("dry-run")
	switch {
	case dryRun && len(result.Tables) > 0:
		p.next = nextStep{"Next, to do it", typed.again("dry-run")}
	case len(repairable) > 0:
		if len(repairable) > screenful {
			repairable = typed.tables()
		}
		p.next = nextStep{"Next, to put the files back", typed.forTables("verify", repairable, "--level", "content", "--repair")}
	case result.Verdict == verify.Pass && unstored == nil || result.Verdict == verify.Fail:
		p.next = toStatus(typed)
	default:
		p.next = p.afterFailure(typed)
	}
	return p
}

func describeVerified(table verify.Table) *entry {
	e := &entry{table: table.Table, status: string(table.Verdict), cells: []string{describeChecked(table)}, problem: table.Error}
	switch {
	case table.Verdict == verify.Fail:
		e.urgency = failing
	case table.Verdict != verify.Pass:
		e.urgency = unfinished
	case table.Late || len(table.Findings) > 0:
		e.urgency = notable
	}
	for _, finding := range table.Findings[:min(len(table.Findings), findingsShown)] {
		code := finding.Code
		if finding.Repaired {
			code += ", repaired"
		}
		if finding.Path == "" {
			e.note(code+": ", finding.Message)
		} else {
			e.say(code+": "+finding.Path+": ", finding.Message)
		}
	}
	if more := len(table.Findings) - findingsShown; more > 0 {
		e.say("", fmt.Sprintf("and %d more in the report", more))
	}
	if table.Advice != "" {
		e.note("", table.Advice)
	}
	if table.Verdict == verify.Incomplete {
		e.note("not checked: ", table.NotChecked...)
	}
	return e
}

func describeChecked(table verify.Table) string {
	parts := []string{
		fmt.Sprintf("%s (%s)", count(table.Files, "file"), size(table.Bytes)),
		humanize.Comma(table.FilesHashed) + " hashed",
	}
	if table.Rows != nil {
		parts = append(parts, count(*table.Rows, "row"))
	}
	lag := "lag unknown"
	if table.LagSeconds != nil {
		lag = "lag " + time.Duration(*table.LagSeconds*float64(time.Second)).Round(time.Second).String()
	}
	if table.Late {
		lag += " (late)"
	}
	return strings.Join(append(parts, lag), ", ")
}
