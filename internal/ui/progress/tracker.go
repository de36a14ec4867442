package progress

import "sync/atomic"

// Snapshot is a tracker's counts at one moment.
type Snapshot struct {
	FoundFiles, FoundBytes int64
	DoneFiles, DoneBytes   int64
}

// Tracker counts one table's work. It is safe for concurrent use. The zero value
// counts and shows nothing, and a nil one does nothing.
type Tracker struct {
	foundFiles, foundBytes atomic.Int64
	doneFiles, doneBytes   atomic.Int64

	display *Display
}

// Found adds to the work that is known of.
func (t *Tracker) Found(files, bytes int64) {
	if t != nil {
		t.foundFiles.Add(files)
		t.foundBytes.Add(bytes)
	}
}

// Moved adds to the bytes that are done.
func (t *Tracker) Moved(bytes int64) {
	if t != nil {
		t.doneBytes.Add(bytes)
	}
}

// Finished adds to the files that are done.
func (t *Tracker) Finished(files int64) {
	if t != nil {
		t.doneFiles.Add(files)
	}
}

// Snapshot returns the counts so far.
func (t *Tracker) Snapshot() Snapshot {
	if t == nil {
		return Snapshot{}
	}
	// Done is read first, so that it is never ahead of what was found before it.
	s := Snapshot{DoneFiles: t.doneFiles.Load(), DoneBytes: t.doneBytes.Load()}
	s.FoundFiles, s.FoundBytes = t.foundFiles.Load(), t.foundBytes.Load()
	return s
}

// Close takes the table off its display.
func (t *Tracker) Close() {
	if t != nil && t.display != nil {
		t.display.forget(t)
	}
}
