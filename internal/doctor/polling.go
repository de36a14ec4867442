package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/monitor/status"
	"github.com/icemirror/icemirror/internal/replication/follow"
)

// busyRate is the number of calls a second from which a catalog deserves a limit.
const busyRate = 100

// listingCosts has the types of catalog that list pointers.
var listingCosts = map[string]follow.ListingCost{
	"sql":  func(int) int { return 1 },
	"glue": follow.Pages,
	// The first call is for the names.
	"hive": func(entries int) int { return 1 + follow.Pages(entries) },
}

// checkPolling says what `run` asks of the catalogs while no table changes.
func (e *exam) checkPolling(ctx context.Context, tables []selection.Table, hasDestination bool) {
	if len(tables) == 0 {
		return
	}
	atSource, atDestination := listingCosts[e.Config.Source.Catalog["type"]], listingCosts[e.Config.Destination.Catalog["type"]]
	if atDestination != nil && hasDestination {
		_, err := fetch(ctx, e, func(ctx context.Context) ([]catalog.Entry, error) {
			return e.Engine.Destination.Catalog.List(ctx, tables[0].Destination.Namespace)
		})
		// Lake Formation hides a database that the first sync has yet to create.
		if errors.Is(err, catalog.ErrDenied) && !errors.Is(err, catalog.ErrHidden) {
			atDestination = nil
			e.note("polling", Warning, "the destination's tables cannot be listed, so `run` polls them one by one: "+err.Error(),
				"allow the credentials of destination.catalog to list tables; on Glue, that is glue:GetTables")
		}
	}
	forecast, rate := follow.ForecastIdle(e.Config, tables, atSource, atDestination), e.Config.PollRate
	detail := fmt.Sprintf("while no table changes, `run` makes about %s calls a month to the source catalog, and %s to the destination's",
		perMonth(forecast.Source), perMonth(forecast.Destination))
	polled := status.Count(forecast.Polled, "table")
	switch {
	case rate > 0 && rate < forecast.LeastRate:
		e.note("polling", Warning,
			fmt.Sprintf("%s; a poll-rate of %d is too low to keep %s within the rpo", detail, rate, polled),
			fmt.Sprintf("raise poll-rate to %d, which polls each twice within its rpo, or give the less urgent tables a longer rpo",
				forecast.LeastRate))
	case rate > 0 && rate < forecast.StartRate:
		e.note("polling", Warning,
			fmt.Sprintf("%s; a poll-rate of %d is too low to keep the rpo when `run` starts, and polls every table by itself", detail, rate),
			fmt.Sprintf("raise poll-rate to %d, which adds no calls for the tables that listings watch", forecast.StartRate))
	case rate > 0 && rate < forecast.FullRate:
		e.note("polling", OK, fmt.Sprintf("%s; a poll-rate of %d meets every rpo, and it would take %d to poll at every interval",
			detail, rate, forecast.FullRate), "")
	case rate == 0 && forecast.FullRate > busyRate:
		e.note("polling", Warning, fmt.Sprintf("%s; to poll %s one by one takes %d calls a second", detail, polled, forecast.FullRate),
			fmt.Sprintf("set poll-rate to what the catalogs allow, and to at least %d to meet every rpo", forecast.LeastRate))
	default:
		e.note("polling", OK, detail, "")
	}
}

func perMonth(perSecond float64) string {
	const month = 30 * 24 * time.Hour
	return humanize.Comma(int64(math.Round(perSecond * month.Seconds())))
}
