package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/catalog"
)

// rowIDsFrom is the format version that has row ids.
const rowIDsFrom = 3

// checkProtocol says what a catalog that rebuilds metadata leaves out, or could not express. Other catalogs get no line.
func (e *exam) checkProtocol(ctx context.Context, side string, c catalog.Catalog, samples []sample) {
	limiter, limited := c.(catalog.Limiter)
	if !limited {
		return
	}
	check := side + ".protocol"
	limits, err := fetch(ctx, e, limiter.Limits)
	withRowIDs := slices.IndexFunc(samples, func(s sample) bool { return s.format >= rowIDsFrom })
	switch {
	case err != nil:
		e.skip("the catalog does not answer", check)
	case limits.CurrentOnly && side == "source":
		e.note(check, Warning, "it gives only each table's current snapshot, on one Nessie branch, so that is all that a replica has",
			"for each other Nessie branch that matters, use a config whose uri ends in its name")
	case limits.CurrentOnly:
		e.note(check, Warning, "it keeps only each table's current snapshot, so replicas have no history, branches or tags, "+
			"and a failback leaves the source's in a stranded table", "use another catalog for tables whose history matters")
	case limits.Overwrites:
		e.note(check, OK, "it takes a metadata file as it is, where no commit can make a change", "")
	case withRowIDs >= 0:
		impossible := "a failback after commits that never left the source"
		if side != "source" {
			impossible = "an undo after writes to the promoted table, a group's return to its cut, " +
				"or a restore in place across a schema change"
		}
		e.note(check, Warning, fmt.Sprintf("it has shown no overwrite, and no commit takes back row ids; "+
			"so for a table in format v3, such as %s, it would refuse %s", samples[withRowIDs].Source, impossible),
			"if it comes to that, run the command once with the swap-mode that its error names; see docs/reference/rest-catalogs.md")
	default:
		e.note(check, OK, "commits can make every change of roles, "+
			"unless both sides have changed a table's schema, partitioning or order", "")
	}
}
