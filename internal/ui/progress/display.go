// Package progress shows how far long work has come: the steps of a command, and the files of each table.
package progress

import (
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	drawInterval = 200 * time.Millisecond
	logInterval  = 10 * time.Second
)

// row is one line of the display.
type row interface {
	label() string
	// share is how much of the bar is filled.
	share() (done, total int64)
	columns() columns
	log(*slog.Logger)
}

// columns are the figures beside a bar: count, size, rate and time.
type columns [4]string

// Display shows the work that is pending. A nil one shows nothing.
type Display struct {
	mu     sync.Mutex // guards steps and tables
	steps  []*step
	tables []*meter

	screen sync.Mutex // guards stderr and bars
	stderr io.Writer
	bars   *bars // nil while none are on the screen

	stop    func()
	running sync.WaitGroup
}

// NewDisplay draws bars if stderr is a terminal, and otherwise logs every ten
// seconds. The caller closes it.
func NewDisplay(stderr io.Writer, logger *slog.Logger) *Display {
	d := &Display{stderr: stderr}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.every(drawInterval, d.draw)
	} else {
		d.every(logInterval, func() {
			for _, r := range d.rows() {
				r.log(logger)
			}
		})
	}
	return d
}

func (d *Display) every(interval time.Duration, show func()) {
	stopped := make(chan struct{})
	d.stop = sync.OnceFunc(func() { close(stopped) })
	d.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show()
			case <-stopped:
				return
			}
		}
	})
}

func (d *Display) draw() {
	d.screen.Lock()
	defer d.screen.Unlock()
	rows := d.rows()
	if d.bars == nil && len(rows) > 0 {
		d.bars = newBars(d.stderr)
	}
	if d.bars != nil {
		d.bars.show(rows)
	}
}

func (d *Display) rows() (rows []row) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	for _, s := range d.steps {
		rows = append(rows, s.sample(now))
	}
	var busy []filesRow
	for _, m := range d.tables {
		if r := m.sample(now); r.pending() {
			busy = append(busy, r)
		}
	}
	for _, r := range fold(busy) {
		rows = append(rows, r)
	}
	return rows
}

// Track returns a new tracker, which is shown until it is closed.
func (d *Display) Track(table string) *Tracker {
	t := &Tracker{display: d}
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.tables = append(d.tables, &meter{table: table, tracker: t, sampled: time.Now()})
	}
	return t
}

func (d *Display) forget(t *Tracker) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tables = slices.DeleteFunc(d.tables, func(m *meter) bool { return m.tracker == t })
}

// Writer returns where log lines go so that they do not tear the bars. It still
// works after Close. A nil display gives the process's stderr.
func (d *Display) Writer() io.Writer {
	if d == nil {
		return os.Stderr
	}
	return aboveBars{d}
}

type aboveBars struct{ *Display }

func (w aboveBars) Write(line []byte) (int, error) {
	w.screen.Lock()
	defer w.screen.Unlock()
	if w.bars != nil {
		return w.bars.Write(line)
	}
	return w.stderr.Write(line)
}

// Clear takes the bars down until there is more work. Call it before printing
// results or a question, or the next frame would erase their last lines.
func (d *Display) Clear() {
	if d == nil {
		return
	}
	d.screen.Lock()
	defer d.screen.Unlock()
	if d.bars != nil {
		d.bars.close()
		d.bars = nil
	}
}

// Close removes the bars for good.
func (d *Display) Close() {
	if d != nil {
		d.stop()
		d.running.Wait()
		d.Clear()
	}
}
