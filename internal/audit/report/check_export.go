package report

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/store"
)

// The files of an export, beside its reports and keys.
const (
	periodPage       = "period.html"
	fingerprintsFile = "FINGERPRINTS.txt"
	readmeFile       = "README.txt"
)

// The facts by which the period report of an export says what comes before it.
const (
	firstLabel   = "Export begins at"
	firstFormat  = "report %d"
	beforeLabel  = "Export includes"
	beforeFormat = "report %d, sha256 %s"
)

// Extent is the part of a chain that a period needs: from its first report to the head, which has the digest.
type Extent struct {
	First, Head int64
	Digest      string
}

// Facts put the extent under the period report's signature.
func (e Extent) Facts() []Fact {
	facts := []Fact{{firstLabel, fmt.Sprintf(firstFormat, e.First)}}
	if e.Head >= e.First {
		facts = append(facts, Fact{beforeLabel, fmt.Sprintf(beforeFormat, e.Head, e.Digest)})
	}
	return facts
}

// extentOf is zero for all but the period report of an export.
func extentOf(r *Report) (e Extent) {
	if r.Kind == Period {
		_, _ = fmt.Sscanf(r.Fact(firstLabel), firstFormat, &e.First)
		_, _ = fmt.Sscanf(r.Fact(beforeLabel), beforeFormat, &e.Head, &e.Digest)
	}
	return e
}

// isExport never holds for the destination's own folder, which must have the chain from report 1 whatever is put in it.
func (c *checker) isExport() bool {
	_, hasPage := c.files[periodPage]
	_, hasFingerprints := c.files[fingerprintsFile]
	numbered := slices.ContainsFunc(slices.Collect(maps.Keys(c.files)), func(name string) bool {
		return name == numberName(numberOf(name))+jsonSuffix
	})
	atDestination := c.folder == Folder(uri.Dir(uri.Dir(c.folder)))
	return (hasFingerprints || hasPage && numbered) && !atDestination
}

// checkExport checks an export against its last report, the period's, and returns the number at which its chain must begin.
func (c *checker) checkExport(ctx context.Context) (first int64, err error) {
	links := slices.Concat(slices.Collect(maps.Values(c.chains))...)
	var last link
	for _, l := range links {
		// A report from credentials that only read has no number, and is the last all the same.
		if last.file == "" || last.Number > 0 && (l.Number > last.Number || l.Number == 0) {
			last = l
		}
	}
	c.files[periodPage] = true
	if last.extent.First == 0 {
		c.problem("missing", "", "the export's period report is missing, or is not the last report here")
		return lowestOf(links, math.MaxInt64), nil
	}
	switch page, err := c.readIfThere(ctx, periodPage); {
	case err != nil:
		return 0, err
	case page == nil:
		c.problem("missing-page", periodPage, "the page is missing")
	case store.SHA256(page) != last.Seal.Page:
		c.problem("edited-page", periodPage,
			"it is not the page of the last report, %s: it was edited, or its report was removed", last.file)
	}
	follows := func(l link) bool { return l.SHA256 == last.extent.Digest }
	if last.extent.Head > 0 && last.Number == 0 && !slices.ContainsFunc(links, follows) {
		c.problem("missing", numberName(last.extent.Head)+jsonSuffix,
			"the report that the period report follows is missing, or was changed")
	}
	return lowestOf(links, last.extent.First), nil
}

func lowestOf(links []link, lowest int64) int64 {
	for _, l := range links {
		if l.Number > 0 {
			lowest = min(lowest, l.Number)
		}
	}
	return lowest
}
