package failback

import (
	"crypto/rand"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/rewrite"
	"github.com/icemirror/icemirror/state"
)

const passIDLength = 8

// backPaths is the inverse of a replica's mapping for data files, so that each
// returns to the path that it left from, and the way out finds it in place.
type backPaths struct {
	// Mapping places all that has no original: rewritten files, and files from outside the replica.
	*rewrite.Mapping
	out     *rewrite.Mapping
	ledger  *ledger.Ledger
	summary ledger.Summary
	// rewritten is the folder for rewritten files, and pass this pass's own folder in it.
	// What such a file holds depends on what the pass keeps, so no two passes share one.
	rewritten, pass string
}

func newBackPaths(out *ledger.Ledger, back *state.Origin) backPaths {
	summary := out.Summary()
	origin, home := summary.Origin, back.Folder
	return backPaths{
		Mapping:   rewrite.NewMapping(back.Location, home, nil),
		out:       rewrite.NewMapping(origin.Location, origin.Folder, origin.ReadFrom),
		ledger:    out,
		summary:   summary,
		rewritten: uri.Join(home, replica.RewrittenFolder),
		pass:      strings.ToLower(rand.Text()[:passIDLength]),
	}
}

func (w backPaths) Rewritten(recorded string) (string, error) {
	path, err := w.Mapping.Rewritten(recorded)
	return uri.Join(w.rewritten, w.pass) + strings.TrimPrefix(path, w.rewritten), err
}

// Copied keeps the source's own spelling, since its engines may know only s3a, say.
func (w backPaths) Copied(recorded string) (string, error) {
	recorded = respell(recorded, w.summary.Origin.Folder)
	record, found, err := w.ledger.File(w.summary.Relative(recorded))
	if err != nil || found && record.Kind == state.Data {
		return record.Source, err
	}
	if original, rewritten, ok := w.out.Original(recorded); ok && !rewritten {
		return respell(original, w.summary.Origin.Location), nil
	}
	return w.Mapping.Copied(recorded)
}

// respell spells a path like the folder that it is in, if it is.
func respell(path, folder string) string {
	if rest, within := uri.Cut(path, folder); within {
		return trimmed(folder) + rest
	}
	return path
}

func trimmed(folder string) string { return strings.TrimRight(folder, "/") }

// twinsIn finds data files that a ledger has copied in the opposite direction, for a filecopy.Job's Twin.
func twinsIn(l *ledger.Ledger) func(source, target string) (state.File, bool, error) {
	summary := l.Summary()
	return func(source, target string) (state.File, bool, error) {
		record, found, err := l.File(summary.Relative(source))
		return record.File, found && record.Kind == state.Data && uri.Canonical(record.Source) == uri.Canonical(target), err
	}
}
