package progress

import (
	"io"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const maxNameLength = 28

// bars draws rows on a terminal.
type bars struct {
	container     *mpb.Progress
	refresh, gone chan any
	lines         []*line
}

// line is a place on the screen, which shows whichever row is there now.
type line struct {
	bar *mpb.Bar
	row atomic.Pointer[row]
}

func newBars(terminal io.Writer) *bars {
	refresh, gone := make(chan any), make(chan any)
	return &bars{
		refresh:   refresh,
		gone:      gone,
		container: mpb.New(mpb.WithOutput(terminal), mpb.WithManualRefresh(refresh), mpb.WithShutdownNotifier(gone)),
	}
}

func (b *bars) show(rows []row) {
	for len(b.lines) > len(rows) {
		last := len(b.lines) - 1
		b.lines[last].bar.Abort(true)
		b.lines = b.lines[:last]
	}
	for i, r := range rows {
		if i == len(b.lines) {
			l := &line{}
			l.row.Store(&r)
			var err error
			if l.bar, err = l.addTo(b.container); err != nil {
				return // The terminal is gone.
			}
			b.lines = append(b.lines, l)
		}
		b.lines[i].row.Store(&r)
	}
	b.draw()
}

func (l *line) current() row { return *l.row.Load() }

func (l *line) addTo(container *mpb.Progress) (*mpb.Bar, error) {
	column := func(style decor.WC, text func(r row) string) decor.Decorator {
		return decor.Any(func(decor.Statistics) string { return text(l.current()) }, style)
	}
	style := mpb.BarStyle().Build()
	filler := mpb.BarFillerFunc(func(w io.Writer, statistics decor.Statistics) error {
		statistics.Current, statistics.Total = l.current().share()
		return style.Fill(w, statistics)
	})
	var figures []decor.Decorator
	for i := range len(columns{}) {
		figures = append(figures, column(decor.WCSyncSpace, func(r row) string { return r.columns()[i] }))
	}
	return container.Add(0, filler,
		mpb.BarWidth(40),
		mpb.PrependDecorators(column(decor.WCSyncWidthR, func(r row) string { return shorten(r.label()) })),
		mpb.AppendDecorators(figures...))
}

// shorten keeps the end of a long name, and keeps a name from steering the terminal.
func shorten(name string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, name))
	if len(runes) > maxNameLength {
		return "…" + string(runes[len(runes)-maxNameLength+1:])
	}
	return string(runes)
}

// Write prints above the bars.
func (b *bars) Write(p []byte) (int, error) { return b.container.Write(p) }

// close takes the bars down, and prints the lines that were waiting above them.
func (b *bars) close() {
	// The first frame retires the bars, the second drops them, and the third shows it.
	for range 3 {
		b.show(nil)
	}
	b.container.Shutdown()
}

func (b *bars) draw() {
	select {
	case b.refresh <- nil:
	case <-b.gone:
	}
}
