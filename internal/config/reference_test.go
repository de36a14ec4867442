package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize/english"
)

const referencePage = "../../docs/reference/config.md"

var generatedTable = regexp.MustCompile(`(?s)(<!-- generated: ([^>]*) -->\n).*?(<!-- end -->)`)

// A table's marker lists its top-level keys, "per-table" for the settings, or "others" for all that no marker lists.
func TestTheReferenceIsCurrent(t *testing.T) {
	page, keys := read(t, referencePage), describe(t)
	var listed []string
	for _, marker := range generatedTable.FindAllStringSubmatch(page, -1) {
		listed = append(listed, strings.Fields(marker[2])...)
	}
	tableOf := func(k key) string {
		switch {
		case k.perTable:
			return "per-table"
		case slices.Contains(listed, k.name):
			return k.name
		}
		return "others"
	}
	if !slices.Contains(listed, "per-table") || !slices.Contains(listed, "others") {
		t.Fatalf("%s has lost a marker: %v", referencePage, listed)
	}
	expectFile(t, referencePage, generatedTable.ReplaceAllStringFunc(page, func(old string) string {
		marker := generatedTable.FindStringSubmatch(old)
		table := "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n"
		for _, k := range keys {
			if slices.Contains(strings.Fields(marker[2]), tableOf(k)) {
				table += rows("", k)
			}
		}
		return marker[1] + table + "\n" + marker[3]
	}))
}

func rows(section string, k key) string {
	preset := ""
	if k.required {
		preset = "required"
	} else if k.preset != nil {
		preset = fmt.Sprintf("`%v`", k.preset)
	}
	text := fmt.Sprintf("| `%s%s` | %s | %s | %s |\n", section, k.name, valueInWords(k), preset, k.meaning)
	section += k.name + "."
	if k.kind.Kind() == reflect.Slice {
		section = strings.TrimSuffix(section, ".") + "[]."
	}
	for _, inner := range k.keys {
		if !inner.perTable {
			text += rows(section, inner)
		}
	}
	return text
}

func valueInWords(k key) string {
	if k.choices != nil {
		return english.WordSeries(strings.Fields("`"+strings.Join(k.choices, "` `")+"`"), "or")
	}
	switch reflect.Zero(k.kind).Interface().(type) {
	case time.Duration:
		return "duration"
	case Bytes:
		return "size"
	case Share:
		return "share"
	case int:
		if k.most > 0 {
			return fmt.Sprintf("0 to %d", k.most)
		}
		return "whole number"
	}
	return map[reflect.Kind]string{
		reflect.Bool: "`true` or `false`", reflect.String: "text", reflect.Slice: "list", reflect.Map: "map", reflect.Struct: "section",
	}[k.kind.Kind()]
}
