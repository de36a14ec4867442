package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/icemirror/icemirror/internal/iceberg/metadata"
	"github.com/icemirror/icemirror/state"
)

// maxFindings bounds the memory that a replica which has lost everything can take.
const maxFindings = 10_000

// Kind is a kind of damage.
type Kind string

// The kinds of damage. Reports publish these names.
const (
	// Lost: the file is not there.
	Lost Kind = "lost"
	// Archived: the file is in a tier from which nothing can read it until it is restored.
	Archived Kind = "archived"
	// WrongSize: the file has another size than its receipt or its entry.
	WrongSize Kind = "wrong-size"
	// WrongBytes: the file does not have the digest on its receipt.
	WrongBytes Kind = "wrong-bytes"
	// Unreadable: the file is not well formed.
	Unreadable Kind = "unreadable"
	// Unrecorded: no receipt lists the file.
	Unrecorded Kind = "unrecorded"
	// Stale: the file misstates the length or layout of a file that it names.
	Stale Kind = "stale"
	// Outside: the file holds a path that leads out of the replica.
	Outside Kind = "outside"
	// WrongDeletes: deletes would not meet the rows that they are for.
	WrongDeletes Kind = "wrong-deletes"
	// Differs: the file does not say what the source's does.
	Differs Kind = "differs"
	// BadReceipt: the file is a receipt or checkpoint that is edited, swapped or missing.
	BadReceipt Kind = "bad-receipt"
)

// Finding is damage to one file.
type Finding struct {
	Kind Kind
	File string
	What string
}

// Gap is something that was not checked.
type Gap struct {
	What, Why string
	// Files is how many files it concerns, if that is known, and Example is one of them.
	Files   int64
	Example string
}

// Totals count what was checked. Each file counts once.
type Totals struct {
	Snapshots int
	// Files and Bytes are of all that was found to exist.
	Files, Bytes int64
	// HashedFiles and HashedBytes are of those whose digest was compared with a receipt.
	HashedFiles, HashedBytes int64
	// Entries counts manifest entries, and ComparedEntries those compared with the source's.
	Entries, ComparedEntries int64
}

// Result is what a check found.
type Result struct {
	// Findings are sorted by file, with one of a kind for each. MoreFindings counts those past the limit.
	Findings     []Finding
	MoreFindings int64
	Unchecked    []Gap
	Totals       Totals
	// Earlier is the damage to suspects that this version does not need.
	Earlier []Finding
	// Rechecked says that there were suspects, and that those which still matter were read.
	Rechecked bool

	// Table and MetadataSHA256 are of the file that was checked. Table is nil if it could not be read.
	Table          *metadata.Table
	MetadataSHA256 string
	// Point is the recovery point that the file stands for, if receipts know it as one.
	Point *state.Point
	// SourceMetadata is the source's file that it was compared with, if any, as recorded.
	SourceMetadata string
	// Respelled is a data file as the source's deletes name it, if its manifests spell it otherwise.
	Respelled string
}

// notes gathers a result from many goroutines.
type notes struct {
	mu     sync.Mutex
	result Result
	found  map[Finding]bool
	gaps   map[Gap]Gap
	err    error
	// prunable are the files that the version does not need, so that a prune may take them at any time.
	prunable map[string]bool
}

func newNotes() *notes {
	return &notes{found: map[Finding]bool{}, gaps: map[Gap]Gap{}, prunable: map[string]bool{}}
}

func (n *notes) find(kind Kind, file, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch key := (Finding{Kind: kind, File: file}); {
	case n.found[key]:
	case len(n.found) == maxFindings:
		n.result.MoreFindings++
	default:
		n.found[key] = true
		n.result.Findings = append(n.result.Findings, Finding{kind, file, fmt.Sprintf(format, args...)})
	}
}

func (n *notes) withdraw(explained func(Finding) bool) {
	n.result.Findings = slices.DeleteFunc(n.result.Findings, explained)
	if len(n.result.Findings) == 0 {
		n.result.MoreFindings = 0
	}
}

// skip records a gap. File may be empty.
func (n *notes) skip(what, why, file string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := Gap{What: what, Why: why}
	gap := cmp.Or(n.gaps[key], key)
	if file != "" {
		gap.Files++
		gap.Example = min(cmp.Or(gap.Example, file), file)
	}
	n.gaps[key] = gap
}

func (n *notes) keepError(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.err = cmp.Or(n.err, err)
}

func (n *notes) count(add func(*Totals)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	add(&n.result.Totals)
}

func (n *notes) finish() (Result, error) {
	slices.SortFunc(n.result.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Kind, b.Kind)) })
	n.result.Unchecked = slices.SortedFunc(maps.Values(n.gaps), func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.What, b.What), cmp.Compare(a.Why, b.Why))
	})
	return n.result, n.err
}
