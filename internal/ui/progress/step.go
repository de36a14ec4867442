package progress

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"
)

// step is a part of a command, such as promoting the tables.
type step struct {
	name  string
	began time.Time
	// total is 0 for a step whose length is not known.
	total int64
	done  atomic.Int64
}

// Count shows a step that works on so many tables, until all have been passed to done.
func (d *Display) Count(name string, tables int) (done func(tables int)) {
	if d == nil || tables == 0 {
		return func(int) {}
	}
	s := &step{name: name, began: time.Now(), total: int64(tables)}
	end := d.add(s)
	return func(tables int) {
		if s.done.Add(int64(tables)) >= s.total {
			end()
		}
	}
}

// Begin shows a step whose length is not known, until end is called.
func (d *Display) Begin(name string) (end func()) {
	if d == nil {
		return func() {}
	}
	return d.add(&step{name: name, began: time.Now()})
}

func (d *Display) add(s *step) (remove func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.steps = append(d.steps, s)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.steps = slices.DeleteFunc(d.steps, func(other *step) bool { return other == s })
	}
}

// stepRow is a step at one moment.
type stepRow struct {
	name        string
	done, total int64
	elapsed     time.Duration
}

func (s *step) sample(now time.Time) stepRow {
	return stepRow{name: s.name, done: s.done.Load(), total: s.total, elapsed: now.Sub(s.began)}
}

func (r stepRow) label() string { return r.name }

func (r stepRow) share() (done, total int64) { return r.done, r.total }

func (r stepRow) tables() string { return fmt.Sprintf("%d/%d", r.done, r.total) }

func (r stepRow) timeLeft() string {
	if r.done == 0 {
		return "?"
	}
	return (r.elapsed / time.Duration(r.done) * time.Duration(r.total-r.done)).Round(time.Second).String()
}

func (r stepRow) columns() columns {
	if r.total == 0 {
		return columns{3: r.elapsed.Round(time.Second).String()}
	}
	return columns{0: r.tables() + " tables", 3: r.timeLeft() + " left"}
}

func (r stepRow) log(logger *slog.Logger) {
	if r.total == 0 {
		logger.Info("progress", "step", r.name, "elapsed", r.elapsed.Round(time.Second))
	} else {
		logger.Info("progress", "step", r.name, "tables", r.tables(), "left", r.timeLeft())
	}
}
