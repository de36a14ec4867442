package report

import (
	"cmp"
	"fmt"
	"slices"
)

// checkChain checks the reports of one warehouse against each other. None before first is expected.
func (c *checker) checkChain(links []link, first int64) {
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(a.Number, b.Number) })
	links = slices.CompactFunc(links, func(a, b link) bool { return a.SHA256 == b.SHA256 })
	// Only the destination and exports call files by number alone, and they get every report.
	whole := c.Subject == AnExport || slices.ContainsFunc(links, func(l link) bool { return l.file == numberName(l.Number)+jsonSuffix })
	before := link{Head: Head{Number: first - 1}}
	for _, l := range links {
		if !whole && l.Seal.LocalPrevious != "" {
			name := l.Seal.LocalPrevious + jsonSuffix
			if _, there := c.files[name]; !there {
				c.problem("missing", name, "it is missing, and it was in the folder when %s was written", l.file)
			}
		}
		switch {
		case l.Number <= 0:
			c.notice(Incomplete, "outside-chain", l.file, "it was written outside the chain: %s", l.Seal.Outside)
			continue
		case l.Number == before.Number:
			c.problem("fork", l.file, "it and %s are different reports with one number", before.file)
		case l.Number > before.Number+1:
			c.checkAbsent(before.Number+1, l.Number-1, whole)
		case l.Number == first && first > 1:
			// The report before it is not part of the export.
		case l.Seal.Previous != before.SHA256:
			c.problem("broken-link", before.file, "it is not the report that %s follows, so one of the two was edited or swapped", l.file)
		}
		before = l
	}
	if before.file != "" {
		before.First = lowestOf(links, before.Number)
		c.Heads = append(c.Heads, before.Head)
	}
	c.checkUnsigned(links)
}

func (c *checker) checkAbsent(first, last int64, whole bool) {
	for first <= last && c.unreadable[first] {
		first++
	}
	switch {
	case first > last:
	case whole:
		c.problem("missing", numberName(first)+jsonSuffix, "%s missing", numbersAre(first, last))
	default:
		c.notice(Incomplete, "not-here", "", "%s not in this folder, which gets only the runs that name it with --report; "+
			"the destination's folder has the whole chain", numbersAre(first, last))
	}
}

// checkUnsigned allows for a chain that was begun without a key. Any other
// unsigned report could be a forgery, which needs no key to make.
func (c *checker) checkUnsigned(links []link) {
	signed := slices.IndexFunc(links, func(l link) bool { return l.Seal.Signed && l.Number > 0 })
	// early reports whether a report leads up to the first signed one without a gap.
	early := func(i int) bool {
		return i < signed && links[i].Number > 0 && links[signed].Number-links[i].Number == int64(signed-i)
	}
	for i, l := range links {
		switch {
		case l.Seal.Signed:
		case !early(i):
			c.problem("unsigned", l.file, "it is unsigned, so anyone could have written it")
		case i == 0 || !early(i-1):
			c.notice(Incomplete, "unsigned", l.file,
				"%s unsigned; the chain shows only that nothing changed after report %d, the first with a signature, was written",
				numbersAre(l.Number, links[signed].Number-1), links[signed].Number)
		}
	}
}

func numbersAre(first, last int64) string {
	if first == last {
		return fmt.Sprintf("report %d is", first)
	}
	return fmt.Sprintf("reports %d to %d are", first, last)
}
