package replica

import (
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/rewrite"
)

// RewrittenFolder, in a table's location, has a folder for each pass of a failback.
const RewrittenFolder = "_rewritten"

// Paths is a replica's mapping, with one exception. A manifest list that a failback made from one
// of the promoted table's goes back to that one, so that its snapshot stays as the catalog has it.
type Paths struct {
	*rewrite.Mapping
	ledger            *ledger.Ledger
	summary           ledger.Summary
	unreliableThrough int64
}

// PathsOf makes no exception for a file whose last receipt is numbered unreliableThrough or lower, since it may be gone.
func PathsOf(l *ledger.Ledger, summary ledger.Summary, unreliableThrough int64) Paths {
	origin := summary.Origin
	return Paths{rewrite.NewMapping(origin.Location, origin.Folder, origin.ReadFrom), l, summary, unreliableThrough}
}

// Rewritten implements rewrite.Paths.
func (p Paths) Rewritten(recorded string) (string, error) {
	if original, found := p.MadeFrom(recorded); found {
		record, listed, err := p.ledger.File(p.summary.Relative(original))
		if err != nil || listed && record.Source == recorded && record.Receipt > p.unreliableThrough {
			return original, err
		}
	}
	return p.Mapping.Rewritten(recorded)
}

// MadeFrom returns the replica's file from which a failback would have made a file of the source's.
func (p Paths) MadeFrom(recorded string) (string, bool) {
	const marker = "/" + RewrittenFolder + "/"
	i := strings.LastIndex(recorded, marker)
	if i < 0 {
		return "", false
	}
	_, name, found := strings.Cut(recorded[i+len(marker):], "/")
	folder, home := p.summary.Origin.Folder, recorded[:i]
	original, _, mapped := rewrite.NewMapping(folder, home, nil).Original(home + marker + name)
	rest, inside := uri.Cut(original, folder)
	return strings.TrimRight(folder, "/") + rest, found && mapped && inside
}

// MovedPaths gives some files a place of their own, and leaves the rest to other Paths.
type MovedPaths struct {
	rewrite.Paths
	Moved map[string]string
}

// Copied implements rewrite.Paths.
func (m MovedPaths) Copied(recorded string) (string, error) {
	if path, moved := m.Moved[recorded]; moved {
		return path, nil
	}
	return m.Paths.Copied(recorded)
}

// Rewritten implements rewrite.Paths.
func (m MovedPaths) Rewritten(recorded string) (string, error) {
	if path, moved := m.Moved[recorded]; moved {
		return path, nil
	}
	return m.Paths.Rewritten(recorded)
}

// SamePaths leaves every file where it is.
type SamePaths struct{}

// Copied implements rewrite.Paths.
func (SamePaths) Copied(recorded string) (string, error) { return recorded, nil }

// Rewritten implements rewrite.Paths.
func (SamePaths) Rewritten(recorded string) (string, error) { return recorded, nil }
