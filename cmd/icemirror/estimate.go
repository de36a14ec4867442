package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/replicate"
)

// billedGB is the gigabyte of the clouds' price lists.
const billedGB = 1 << 30

const (
	rateFlag          = "rate"
	gigabytePriceFlag = "price-per-gb"
	requestPriceFlag  = "price-per-1000-requests"
)

// tariff is what the user states about the link. A nil field was not stated.
type tariff struct{ bytesPerSecond, perGB, per1000Requests *float64 }

// estimate sums up a plan.
type estimate struct {
	Files    int64    `json:"files"`
	Bytes    int64    `json:"bytes"`
	Requests int64    `json:"requests"`
	Seconds  *float64 `json:"seconds,omitempty"`
	// Cost is in the currency of the prices.
	Cost *float64 `json:"cost,omitempty"`
}

func (t *tariff) register(cmd *cobra.Command) {
	add := func(name string, into **float64, parse func(string) (float64, error), usage string) {
		parsedFlag(cmd, name, "with --dry-run, "+usage, func(text string) error {
			value, err := parse(text)
			*into = &value
			return err
		})
	}
	add(rateFlag, &t.bytesPerSecond, parseRate, "give the time at this `RATE`, such as 10Gbit/s or 100MiB/s")
	add(gigabytePriceFlag, &t.perGB, parsePrice, "give the cost at this `PRICE` for each 2^30 bytes")
	add(requestPriceFlag, &t.per1000Requests, parsePrice, "add this `PRICE` for each 1,000 requests")
}

// check keeps someone who only meant to ask the price from paying it.
func (t *tariff) check(dryRun bool) error {
	if !dryRun && *t != (tariff{}) {
		return usageError{errors.New("--rate and the prices only shape an estimate; add --dry-run, or to limit a copy set transfer.bandwidth")}
	}
	return nil
}

var rateForm = regexp.MustCompile(`^(\d+(?:\.\d+)? ?(?:[kKMGT]i?)?)(B/s|bit/s|bps)$`)

func parseRate(text string) (float64, error) {
	if parts := rateForm.FindStringSubmatch(text); parts != nil {
		if amount, err := humanize.ParseBytes(parts[1]); err == nil && amount > 0 {
			if parts[2] == "B/s" {
				return float64(amount), nil
			}
			return float64(amount) / 8, nil
		}
	}
	return 0, errors.New("write a rate above zero, in bits as 10Gbit/s or in bytes as 100MiB/s")
}

func parsePrice(text string) (float64, error) {
	if price, err := strconv.ParseFloat(text, 64); err == nil && price >= 0 && price <= math.MaxInt32 {
		return price, nil
	}
	return 0, errors.New("write a plain number such as 0.02, in any currency")
}

// estimate returns nil unless the results are a plan.
func (t *tariff) estimate(results []replicate.Result, dryRun bool) *estimate {
	if !dryRun {
		return nil
	}
	var e estimate
	for _, result := range results {
		e.Files += result.FilesCopied + result.FilesRewritten
		e.Bytes += result.PlannedBytes
		e.Requests += result.PlannedRequests
	}
	if t.bytesPerSecond != nil {
		e.Seconds = new(float64(e.Bytes) / *t.bytesPerSecond)
	}
	if t.perGB != nil || t.per1000Requests != nil {
		e.Cost = new(charge(t.perGB, float64(e.Bytes)/billedGB) + charge(t.per1000Requests, float64(e.Requests)/1000))
	}
	return &e
}

func charge(price *float64, units float64) float64 {
	if price == nil {
		return 0
	}
	return *price * units
}

// lines is empty for a nil estimate, or one of no work.
func (e *estimate) lines() []string {
	if e == nil || e.Files == 0 {
		return nil
	}
	parts := []string{"in all: " + count(e.Files, "file"), size(e.Bytes), "about " + count(e.Requests, "request")}
	if e.Seconds != nil {
		// A Duration holds 292 years.
		parts = append(parts, "at least "+config.FormatDuration(time.Duration(min(math.Ceil(*e.Seconds), 9e9))*time.Second))
	}
	if e.Cost != nil {
		parts = append(parts, fmt.Sprintf("cost %.2f", *e.Cost))
	}
	return []string{strings.Join(parts, ", ")}
}
