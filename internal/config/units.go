package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

// The schema takes the forms of durations and sizes, so they keep to the syntax that JavaScript shares.
var (
	durationForm = regexp.MustCompile(`^(?:\d+(?:\.\d+)? ?(?:[wdhs]|[mnuµ]s|m) ?)+$`)
	longUnit     = regexp.MustCompile(`[\d.]+[wd]`)
	bareNumber   = regexp.MustCompile(`^\d+(?:\.\d+)?$`)
	sizeForm     = regexp.MustCompile(`^(\d+(?:\.\d+)? ?(?:[kmgtKMGT][iI]?)?[bB]?)(?:/[sS])?$`)
	bitUnit      = regexp.MustCompile(`[KMGT]i?b|(?i:bit|bps)`)
)

// ParseDuration reads a length of time such as 90m, 1d12h or 2w. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	switch text = strings.TrimSpace(text); {
	case text == "0":
		return 0, nil
	case bareNumber.MatchString(text):
		return 0, errors.New("add a unit to the number: s, m, h, d or w, as in 30s or 7d")
	case !durationForm.MatchString(text):
		return 0, errors.New("write a positive number and a unit (ms, s, m, h, d or w), as in 90m or 1d12h")
	}
	d, err := time.ParseDuration(longUnit.ReplaceAllStringFunc(strings.ReplaceAll(text, " ", ""), inHours))
	if err != nil {
		return 0, errors.New("the longest is 290 years")
	}
	return d, nil
}

func inHours(daysOrWeeks string) string {
	count, _ := strconv.ParseFloat(daysOrWeeks[:len(daysOrWeeks)-1], 64) // An overflow is +Inf, which the caller refuses.
	if strings.HasSuffix(daysOrWeeks, "w") {
		count *= 7
	}
	return strconv.FormatFloat(count*24, 'f', -1, 64) + "h"
}

// FormatDuration writes d exactly, in the form that ParseDuration reads: 7d, 1h30m, 1.5s.
func FormatDuration(d time.Duration) string {
	if d < time.Minute {
		return d.String()
	}
	var text strings.Builder
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= unit {
			text.WriteString(strconv.FormatInt(int64(d/unit), 10) + "dhm"[i:i+1])
			d %= unit
		}
	}
	if d > 0 {
		text.WriteString(d.String())
	}
	return text.String()
}

func parseBytes(text string) (Bytes, error) {
	if bitUnit.MatchString(text) {
		return 0, errors.New("sizes count bytes, not bits; write them as in 512MiB or 100MB/s")
	}
	if parts := sizeForm.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		if size, err := humanize.ParseBytes(parts[1]); err == nil && size <= math.MaxInt64 {
			return Bytes(size), nil
		}
	}
	return 0, errors.New("write a size such as 512MiB, 1.5GB or 100MB/s")
}
