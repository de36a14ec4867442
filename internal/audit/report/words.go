package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

var titles = map[Kind]string{
	Verify: "Replica verification", Drill: "Recovery drill", Promote: "Promotion", Restore: "Restore",
	Release: "Release of a hold", Failback: "Failback", Period: "Evidence for a period",
	Pause: "Pause", Pin: "Legal hold", Erase: "Erasure", Retire: "Retirement", Access: "Access",
}

// signs stand beside verdicts, so that no meaning rests on colour.
var signs = map[Verdict]string{Pass: "✓", Fail: "✕", Incomplete: "?", Error: "!", Interrupted: "!"}

var protections = []Protection{Failed, Held, Late, Unsupported, Excluded, Protected}

func capital(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

// clip cuts a text to two printed lines, for the first sheet. The rest of the page, or the JSON, has it whole.
func clip(text string) string {
	const room = 160
	if letters := []rune(text); len(letters) > room {
		return string(letters[:room]) + "…"
	}
	return text
}

func timeWords(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

func shareWords(share float64) string { return strconv.FormatFloat(share*100, 'g', 6, 64) + "%" }

// String gives a length of time in its two largest units, for people to read.
func (d Duration) String() string {
	const day = 24 * time.Hour
	pair := func(t, large, small time.Duration, largeName, smallName string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d %s %d %s", t/large, largeName, t%large/small, smallName), " 0 "+smallName)
	}
	switch t := time.Duration(d); {
	case t >= day:
		return pair(t, day, time.Hour, "d", "h")
	case t >= time.Hour:
		return pair(t, time.Hour, time.Minute, "h", "min")
	case t >= time.Minute:
		return pair(t, time.Minute, time.Second, "min", "s")
	case t >= time.Second || t <= 0:
		return humanize.FtoaWithDigits(t.Seconds(), 1) + " s"
	default:
		return fmt.Sprintf("%d ms", max(t.Milliseconds(), 1))
	}
}

func against(value, target Duration) string {
	switch {
	case target == 0:
		return value.String()
	case value > target:
		return fmt.Sprintf("%s, over the target of %s", value, target)
	}
	return fmt.Sprintf("%s, within %s", value, target)
}

// String gives the lag against its target.
func (l *Lag) String() string {
	switch {
	case l == nil:
		return "not measured"
	case l.Behind == nil:
		return "unknown"
	}
	return against(*l.Behind, l.RPO)
}

// String gives the recovery time against its target.
func (r *Recovery) String() string { return against(r.Took, r.RTO) }

// String counts the runs.
func (t Tally) String() string {
	if t.Passed+t.Failed+t.Other == 0 {
		return "none"
	}
	words := fmt.Sprintf("%d passed", t.Passed)
	if t.Failed > 0 {
		words += fmt.Sprintf(", %d failed", t.Failed)
	}
	if t.Other > 0 {
		words += fmt.Sprintf(", %d not completed", t.Other)
	}
	return words
}
