// Package lock keeps all that recovery points need under the store's object locks, so that nobody,
// whatever credentials they hold, can destroy it within the config's period.
//
// A file is locked by the request that writes it. Time is cut into generations, and all locks that are
// set in one end at the same moment, so a file needs one renewal in each, and one date speaks for a whole replica.
package lock

import (
	"path"
	"strings"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/iceberg/uri"
	"github.com/icemirror/icemirror/internal/replica"
	"github.com/icemirror/icemirror/internal/replica/ledger"
	"github.com/icemirror/icemirror/internal/store"
)

const day = 24 * time.Hour

// Generation is the time between two renewals: a sixth of the period, from three days to a week, and never more than half of it.
func Generation(settings config.Lock) time.Duration {
	length := min(max(settings.Period/6, 3*day), 7*day, settings.Period/2)
	return max(length.Truncate(time.Second), time.Second)
}

// Wanted is the lock to set at a time. It outlasts the period by one to two generations,
// so a renewal may come a whole generation late and the period still hold.
func Wanted(settings config.Lock, now time.Time) store.Lock {
	length := Generation(settings)
	return store.Lock{Mode: store.LockMode(settings.Mode), Until: now.Add(settings.Period).Truncate(length).Add(2 * length).UTC()}
}

// passing are our files and folders in the warehouse's own folder that no recovery needs.
var passing = []string{
	"doctor/", "rehearsals/", "work/", "watch/looks/", "reports/index", ledger.NamesFolder + "/", replica.RewindMarkFile,
}

// isLasting is false for a file that is overwritten or soon removed, which a lock would only keep in storage.
func isLasting(warehouse, file string) bool {
	if own, within := strings.CutPrefix(file, uri.Join(warehouse, ledger.FolderName, "")); within {
		for _, start := range passing {
			if strings.HasPrefix(own, start) {
				return false
			}
		}
	}
	inWarehouse := strings.TrimPrefix(file, warehouse)
	return path.Base(file) != "version-hint.text" &&
		!strings.Contains(inWarehouse, "/"+ledger.FolderName+"-") && // A drill's clone, or a probe.
		!strings.Contains(inWarehouse, ledger.FolderName+"/"+RecordsFolder+"/")
}
