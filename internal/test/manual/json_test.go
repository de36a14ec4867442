package manual_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	inBackticks = regexp.MustCompile("`([^`]+)`")
	fieldName   = regexp.MustCompile(`\w+`)
)

// TestTheJSONReferenceNamesEveryField goes by the record of promised fields, which TestRecords holds to the code.
// A field must be named in its command's section, or in the one for shared fields.
func TestTheJSONReferenceNamesEveryField(t *testing.T) {
	named := map[string][]string{}
	for section := range strings.SplitSeq(read(t, "docs/reference/json.md"), "\n## ") {
		title, body, _ := strings.Cut(section, "\n")
		for command := range strings.SplitSeq(title, ", ") {
			for _, match := range inBackticks.FindAllStringSubmatch(body, -1) {
				command = strings.Trim(command, "`")
				named[command] = append(named[command], match[1])
			}
		}
	}
	for line := range strings.Lines(read(t, "internal/test/compat/testdata/json.txt")) {
		commands, field, _ := strings.Cut(line, ": ")
		command, _, _ := strings.Cut(commands, ", ")
		// A report has a schema of its own, and nobody scripts the demo.
		if command == "report period" || command == "demo" {
			continue
		}
		path, _, _ := strings.Cut(field, " ")
		for _, name := range fieldName.FindAllString(path, -1) {
			if !slices.Contains(named[command], name) && !slices.Contains(named["Shared fields"], name) {
				t.Errorf("docs/reference/json.md does not name `%s` for %s, which prints %s", name, command, path)
			}
		}
	}
}
