// Package chart draws lag over time as inline SVG, with no script and no style sheet.
package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
)

// The picture's own units. It scales to the width of whatever holds it.
const (
	wide, narrow = 720, 320
	height       = 150
	// The edges of the plot.
	left, top, bottom = 46, 14, 128
	// labelWidth is the room that one label of time takes.
	labelWidth = 85
	// labelHeight is the room that one label of lag takes.
	labelHeight = 13
)

// Span is a stretch of time.
type Span struct{ From, To time.Time }

// Bar is the greatest lag in a stretch of time.
type Bar struct {
	Span
	Lag time.Duration
}

// Change is a new target from a time on.
type Change struct {
	At     time.Time
	Target time.Duration
}

// Lag is a chart of one table. Time without a bar shows no lag, so time in which
// the lag is unknown belongs in Gaps.
type Lag struct {
	// Title is read out in place of the picture.
	Title string
	Span
	// Target is drawn as a line, unless it is zero.
	Target time.Duration
	// Changes, in order, replace it. Breaches decide about a bar in whose time it changed.
	Changes  []Change
	Breaches []Span
	Bars     []Bar
	// Gaps are hatched. Apart is shaded: time that does not count, such as that of the first copy.
	Gaps, Apart []Span
	// Narrow draws it for a phone, where the wide picture's labels would be too small to read.
	Narrow bool
}

func (c Lag) width() int {
	if c.Narrow {
		return narrow
	}
	return wide
}

func (c Lag) right() int { return c.width() - 8 }

//go:embed chart.svg
var source string

var picture = template.Must(template.New("chart").Parse(source))

type box struct{ X, Y, Width, Height float64 }

type tick struct {
	At    float64
	Label string
}

type targetLine struct {
	tick
	From, To float64
}

type drawing struct {
	Title                    string
	Width, Height            int
	Left, Right, Top, Bottom int
	Within, Over, Hatching   string
	Gaps, Apart              []box
	Levels, Times            []tick
	Targets                  []targetLine
}

// SVG draws the chart. The scale of lag is logarithmic, so that seconds of
// ordinary lag and hours of outage show in one picture.
func (c Lag) SVG() (template.HTML, error) {
	d := drawing{Title: c.Title, Width: c.width(), Height: height, Left: left, Right: c.right(), Top: top, Bottom: bottom}
	highest := max(2*c.Target, 10*time.Second)
	for _, bar := range c.Bars {
		highest = max(highest, bar.Lag)
	}
	for _, change := range c.Changes {
		highest = max(highest, 2*change.Target)
	}
	y := func(lag time.Duration) float64 {
		return round(bottom - (bottom-top)*math.Log1p(max(lag, 0).Seconds())/math.Log1p(highest.Seconds()))
	}
	var within, over, hatching strings.Builder
	for _, bar := range c.Bars {
		if b, shown := c.box(bar.Span); shown && bar.Lag > 0 {
			rise := min(y(bar.Lag), bottom-1)
			if c.isOver(bar) {
				// A triangle above it tells a breach without colour.
				fmt.Fprintf(&over, "M%g %dV%gh%gV%dzM%g %dl3-6h-6z", b.X, bottom, rise, b.Width, bottom, round(b.X+b.Width/2), top-3)
			} else {
				fmt.Fprintf(&within, "M%g %dV%gh%gV%dz", b.X, bottom, rise, b.Width, bottom)
			}
		}
	}
	d.Gaps, d.Apart = c.boxes(c.Gaps), c.boxes(c.Apart)
	// A pattern would need an id, which many charts on one page would have to share out.
	for _, gap := range d.Gaps {
		hatch(&hatching, gap)
	}
	d.Within, d.Over, d.Hatching = within.String(), over.String(), hatching.String()
	d.Times = c.times()
	for _, level := range levels {
		if level <= highest && (len(d.Levels) == 0 || d.Levels[len(d.Levels)-1].At-y(level) >= labelHeight) {
			d.Levels = append(d.Levels, tick{y(level), config.FormatDuration(level)})
		}
	}
	for span, target := range c.targets {
		line := targetLine{tick{At: y(target)}, c.x(span.From), c.x(span.To)}
		if line.To-line.From >= labelWidth {
			line.Label = "target " + config.FormatDuration(target)
		}
		d.Targets = append(d.Targets, line)
	}
	var out strings.Builder
	err := picture.Execute(&out, d)
	return template.HTML(out.String()), err
}

// targets yields each target that is set, and the time in which it held.
func (c Lag) targets(yield func(Span, time.Duration) bool) {
	now := Change{c.From, c.Target}
	for _, next := range slices.Concat(c.Changes, []Change{{At: c.To}}) {
		if now.Target > 0 && next.At.After(now.At) && !yield(Span{now.At, next.At}, now.Target) {
			return
		}
		now = next
	}
}

func (c Lag) isOver(bar Bar) bool {
	if slices.ContainsFunc(c.Breaches, bar.overlaps) {
		return true
	}
	var laxest time.Duration
	for span, target := range c.targets {
		if len(c.Changes) == 0 || bar.overlaps(span) {
			laxest = max(laxest, target)
		}
	}
	return laxest > 0 && bar.Lag > laxest
}

func (s Span) overlaps(other Span) bool { return s.From.Before(other.To) && other.From.Before(s.To) }

func hatch(path *strings.Builder, b box) {
	const pitch = 10
	for x := math.Floor(b.X/pitch) * pitch; x < b.X+b.Width+b.Height; x += pitch {
		from, to := max(b.X, x-b.Height), min(b.X+b.Width, x)
		if from < to {
			fmt.Fprintf(path, "M%g %gL%g %g", round(from), round(b.Y+x-from), round(to), round(b.Y+x-to))
		}
	}
}

func (c Lag) x(at time.Time) float64 {
	return round(left + float64(c.right()-left)*min(max(at.Sub(c.From).Seconds()/c.To.Sub(c.From).Seconds(), 0), 1))
}

// box makes even the shortest span wide enough to see.
func (c Lag) box(s Span) (b box, shown bool) {
	if !c.To.After(c.From) || s.To.Before(c.From) || s.From.After(c.To) {
		return box{}, false
	}
	return box{c.x(s.From), top, max(round(c.x(s.To)-c.x(s.From)), 1), bottom - top}, true
}

func (c Lag) boxes(spans []Span) (boxes []box) {
	for _, s := range spans {
		if b, shown := c.box(s); shown {
			boxes = append(boxes, b)
		}
	}
	return boxes
}

func round(v float64) float64 { return math.Round(v*10) / 10 }

const day = 24 * time.Hour

// levels are the lags that may get a label.
var levels = []time.Duration{
	0, time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 30 * day, 365 * day,
}

// steps are the distances that labels of time may have.
var steps = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day,
}

// times labels round times in UTC.
func (c Lag) times() (ticks []tick) {
	length := c.To.Sub(c.From)
	step := steps[0]
	for i := 1; int(length/step) >= c.width()/labelWidth; i++ {
		if i < len(steps) {
			step = steps[i]
		} else {
			step *= 2
		}
	}
	layout := "15:04"
	switch {
	case length > 300*day:
		layout = "2 Jan 2006"
	case step >= day:
		layout = "2 Jan"
	case length > day:
		layout = "2 Jan 15:04"
	case step < time.Minute:
		layout = "15:04:05"
	}
	for at := c.From.UTC().Truncate(step); at.Before(c.To); at = at.Add(step) {
		// A label at the very end would be cut off.
		if x := c.x(at); !at.Before(c.From) && x < float64(c.width()-30) {
			ticks = append(ticks, tick{x, at.Format(layout)})
		}
	}
	return ticks
}
