package report

import (
	"encoding/json"
	"fmt"
	"slices"
)

// PartLabel labels the fact that says which of its run's parts a report is, if there are several.
const PartLabel = "Part"

const (
	// partBytes bounds the tables of one report, as compact JSON. It leaves room for indentation,
	// the coverage and the page within the limit on a file that is read whole.
	partBytes = 32 << 20
	// markupBytes is added for each table, since a short entry can have a longer section on the page.
	markupBytes = 512
)

// parts divides a concluded report that has too many tables for one file. The worst tables come first,
// and each part has the whole run's verdict, so that none can pass for a better run than it was.
func (r *Report) parts(budget int) ([]*Report, error) {
	var shares [][]Table
	start, size := 0, 0
	for i := range r.Tables {
		text, err := json.Marshal(&r.Tables[i])
		if err != nil {
			return nil, err
		}
		weight := len(text) + markupBytes
		if i > start && size+weight > budget {
			shares = append(shares, r.Tables[start:i])
			start, size = i, 0
		}
		size += weight
	}
	if len(shares) == 0 {
		return []*Report{r}, nil
	}
	shares = append(shares, r.Tables[start:])
	var parts []*Report
	for i, tables := range shares {
		part, place := *r, fmt.Sprintf("%d of %d", i+1, len(shares))
		part.Tables = tables
		part.Summary += " This is part " + place + "; the other tables are in the reports beside it."
		part.Facts = append(slices.Clip(r.Facts), Fact{Label: PartLabel, Value: place})
		parts = append(parts, &part)
	}
	return parts, nil
}
