package progress

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// logged returns the lines that a display logs while work runs.
func logged(t *testing.T, work func(*Display)) []string {
	var out bytes.Buffer
	synctest.Test(t, func(*testing.T) {
		d := NewDisplay(&out, slog.New(slog.NewTextHandler(&out, nil)))
		defer d.Close()
		work(d)
	})
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestLogsBusyTablesOnly(t *testing.T) {
	lines := logged(t, func(d *Display) {
		d.Track("idle")
		done := d.Track("done")
		done.Found(1, 1)
		done.Finished(1)
		busy := d.Track("sales.orders")
		busy.Found(4, 40<<20)
		busy.Moved(10 << 20)
		busy.Finished(1)
		time.Sleep(logInterval + time.Second)
		busy.Close()
		time.Sleep(time.Minute)
	})
	const want = "table=sales.orders files=1/4 bytes=10.0MiB/40.0MiB rate=1.0MiB/s left=30s"
	if len(lines) != 1 || !strings.HasSuffix(lines[0], want) {
		t.Errorf("logged %q, want one line with %q", lines, want)
	}
}

func TestManyTablesAreFolded(t *testing.T) {
	lines := logged(t, func(d *Display) {
		for i := range 500 {
			d.Track(fmt.Sprint("t", i)).Found(2, 1)
		}
		time.Sleep(logInterval + time.Second)
	})
	const want = `table="493 more tables" files=0/986 bytes=0B/493B rate=0B/s left=?`
	if len(lines) != maxRows || !strings.HasSuffix(lines[maxRows-1], want) {
		t.Errorf("logged %q", lines)
	}
}

func TestNothingNeedsADisplay(t *testing.T) {
	var d *Display
	defer d.Close()
	for tracker, want := range map[*Tracker]Snapshot{nil: {}, d.Track("t"): {1, 2, 3, 4}} {
		tracker.Found(1, 2)
		tracker.Finished(3)
		tracker.Moved(4)
		tracker.Close()
		if got := tracker.Snapshot(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestLogsStepsUntilTheyEnd(t *testing.T) {
	lines := logged(t, func(d *Display) {
		end := d.Begin("listing the source")
		d.Count("nothing to do", 0)
		done := d.Count("promoting", 4)
		done(1)
		time.Sleep(logInterval + time.Second)
		done(3)
		end()
		time.Sleep(time.Minute)
	})
	want := []string{`step="listing the source" elapsed=10s`, "step=promoting tables=1/4 left=30s"}
	if !slices.EqualFunc(lines, want, strings.HasSuffix) {
		t.Errorf("logged %q, want %q", lines, want)
	}
}

func TestBarsLoseNoLogLine(t *testing.T) {
	var out bytes.Buffer
	d := &Display{stderr: &out}
	d.Count("promoting", 10000)(2500)
	d.Track("a\x1b[2Jb").Found(2, 2048)
	d.draw()
	fmt.Fprintln(d.Writer(), "above the bars")
	d.Clear()
	fmt.Fprintln(d.Writer(), "after them")
	for _, want := range []string{"promoting [", "2500/10000 tables", "a?[2Jb    [", "0/2 files 0B/2.0KiB", "above the bars\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q lacks %q", out.String(), want)
		}
	}
	if !strings.HasSuffix(out.String(), "after them\n") {
		t.Errorf("something was drawn after Clear: %q", out.String())
	}
}
