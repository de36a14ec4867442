package replica

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// These are the alerts that both a sync and the status give, so that they use the same words.

// ManyTripped is how many tables' guards must fire together for that to count as a possible attack.
const ManyTripped = 3

// RecreatedText words the hold on a table that was created again. It leads with the old table, since a release gives that one's name away.
func RecreatedText(reason, table string) string {
	return fmt.Sprintf("replication is held: %s; `icemirror restore %s` lists the earlier table's points, and "+
		"`icemirror restore %[2]s --point ID --to-source` puts one back; only if the re-creation was meant, "+
		"`icemirror release %[2]s` gives the name to the new table", reason, Argument(table))
}

// NoticeText words a guard's alert that ends by itself.
func NoticeText(reason string, until time.Time, table string) string {
	return fmt.Sprintf("%s; replication goes on, and `icemirror restore %s` lists the earlier versions; "+
		"this alert ends at %s, or with `icemirror release %[2]s --drop-pins`", reason, Argument(table), Stamp(until))
}

// AttackText is the one alert for many tables that have tripped together.
func AttackText(tables int) string {
	return "guards fired for " + humanize.Comma(int64(tables)) + " tables together, which may be an attack; `icemirror pause` stops " +
		"replication while you look, and `icemirror restore TABLE` lists a table's recovery points"
}
