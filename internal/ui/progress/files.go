package progress

import (
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/vbauerster/mpb/v8/decor"
)

const (
	maxRows = 8
	// Large files arrive a part at a time, so the rate is averaged over about this long.
	rateMemory = 10 * time.Second
	// A stuck table's estimate grows without bound, and then says nothing.
	maxEstimate = 365 * 24 * time.Hour
)

// meter follows one tracker's rate.
type meter struct {
	table   string
	tracker *Tracker

	sampled time.Time
	last    Snapshot
	// Recent bytes and the seconds that they took, both fading with age.
	bytes, seconds float64
}

func (m *meter) sample(now time.Time) filesRow {
	r := filesRow{name: m.table, Snapshot: m.tracker.Snapshot()}
	elapsed := now.Sub(m.sampled).Seconds()
	if r.FoundFiles > 0 && elapsed > 0 {
		kept := math.Exp(-elapsed / rateMemory.Seconds())
		m.bytes = m.bytes*kept + float64(r.DoneBytes-m.last.DoneBytes)
		m.seconds = m.seconds*kept + elapsed
		r.rate = max(m.bytes/m.seconds, 0)
	}
	m.sampled, m.last = now, r.Snapshot
	return r
}

// filesRow is the line of one table whose files are being copied or checked.
type filesRow struct {
	Snapshot
	name string
	rate float64 // bytes per second
}

// fold sums the rows that do not fit into the last one that does.
func fold(rows []filesRow) []filesRow {
	if len(rows) <= maxRows {
		return rows
	}
	rest := filesRow{name: fmt.Sprintf("%d more tables", len(rows)-maxRows+1)}
	for _, r := range rows[maxRows-1:] {
		rest.FoundFiles += r.FoundFiles
		rest.FoundBytes += r.FoundBytes
		rest.DoneFiles += r.DoneFiles
		rest.DoneBytes += r.DoneBytes
		rest.rate += r.rate
	}
	return append(rows[:maxRows-1], rest)
}

func (r filesRow) pending() bool { return r.DoneFiles < r.FoundFiles }

// totalBytes allows for sizes that metadata recorded too low.
func (r filesRow) totalBytes() int64 { return max(r.FoundBytes, r.DoneBytes) }

func (r filesRow) files() string { return fmt.Sprintf("%d/%d", r.DoneFiles, r.FoundFiles) }
func (r filesRow) bytes() string { return size(r.DoneBytes) + "/" + size(r.totalBytes()) }
func (r filesRow) speed() string { return size(int64(r.rate)) + "/s" }

func (r filesRow) timeLeft() string {
	seconds := math.Ceil(float64(r.totalBytes()-r.DoneBytes) / r.rate)
	if r.rate == 0 || seconds > maxEstimate.Seconds() {
		return "?"
	}
	return (time.Duration(seconds) * time.Second).String()
}

func (r filesRow) label() string { return r.name }

func (r filesRow) share() (done, total int64) { return r.DoneBytes, r.totalBytes() }

func (r filesRow) columns() columns {
	return columns{r.files() + " files", r.bytes(), r.speed(), r.timeLeft() + " left"}
}

func size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%dB", bytes)
	}
	return fmt.Sprintf("%.1f", decor.SizeB1024(bytes))
}

func (r filesRow) log(logger *slog.Logger) {
	logger.Info("progress", "table", r.name, "files", r.files(), "bytes", r.bytes(), "rate", r.speed(), "left", r.timeLeft())
}
