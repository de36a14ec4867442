package follow

import (
	"cmp"
	"math"
	"time"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/config/selection"
)

// Forecast is what it costs to follow tables while none changes.
type Forecast struct {
	// Source and Destination are calls a second to each catalog. They are more if a listed namespace holds other tables too.
	Source, Destination float64
	// Polled counts the tables that are polled one by one, on one side or both.
	Polled int
	// FullRate is the poll-rate that polls each of those at its interval.
	// LeastRate polls each twice within its rpo, so that a commit has the other half in which to be copied.
	FullRate, LeastRate int
	// StartRate is LeastRate for when every table is polled by itself: at the start, and while the listings fail.
	StartRate int
}

// ListingCost gives the calls that a catalog.PointerLister needs for a namespace with so many entries.
type ListingCost func(entries int) (calls int)

// Pages is the ListingCost of a catalog that needs one call for each page.
func Pages(entries int) int { return (entries + catalog.EntriesPerCall - 1) / catalog.EntriesPerCall }

// ForecastIdle takes a nil cost for a side on which pointers cannot be listed.
func ForecastIdle(cfg *config.Config, tables []selection.Table, atSource, atDestination ListingCost) (forecast Forecast) {
	costs := [len(sides)]ListingCost{atSource, atDestination}
	groupIntervals := map[string]time.Duration{}
	for _, table := range tables {
		group, interval := table.Settings.Group, table.Settings.Interval
		if shortest, known := groupIntervals[group]; group != "" && (!known || interval < shortest) {
			groupIntervals[group] = interval
		}
	}
	keyOf := func(s side, table selection.Table) listingKey {
		return keyOfListing(s, s.name(table).Namespace, cmp.Or(groupIntervals[table.Settings.Group], table.Settings.Interval))
	}
	members := map[listingKey]int{}
	for _, table := range tables {
		for _, s := range sides {
			members[keyOf(s, table)]++
		}
	}
	isListed := func(key listingKey) bool { return costs[key.side] != nil && members[key] >= leastListed }

	var listings, loads [len(sides)]float64
	var full, least, start float64
	for _, table := range tables {
		start += perSecond(max(table.Settings.Interval, table.Settings.RPO/2))
		var interval time.Duration
		for _, s := range sides {
			if key := keyOf(s, table); !isListed(key) {
				interval = key.interval
				loads[s] += perSecond(interval)
			}
		}
		if interval > 0 {
			forecast.Polled++
			full += perSecond(interval)
			least += perSecond(max(interval, table.Settings.RPO/2))
		}
	}
	searchCalls := 1.0
	for key, count := range members {
		calls := float64(Pages(count))
		if cost := costs[key.side]; cost != nil {
			calls = float64(cost(count))
		}
		if isListed(key) {
			listings[key.side] += calls * perSecond(key.interval)
		}
		if key.side == source && (!isListed(key) || key.interval != cfg.Interval) {
			searchCalls += calls
		}
	}
	allowed := 1.0
	if cfg.PollRate > 0 && full > 0 {
		allowed = min(1, float64(cfg.PollRate)/full)
	}
	forecast.Source = listings[source] + allowed*loads[source] + searchCalls*perSecond(slowInterval(cfg.Interval))
	forecast.Destination = listings[destination] + allowed*loads[destination]
	forecast.FullRate, forecast.LeastRate, forecast.StartRate = roundUp(full), roundUp(least), roundUp(start)
	return forecast
}

func perSecond(every time.Duration) float64 { return 1 / every.Seconds() }

// roundUp ignores the error that a sum of many fractions has.
func roundUp(rate float64) int { return int(math.Ceil(rate * (1 - 1e-9))) }
