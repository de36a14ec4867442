package follow

import (
	"cmp"
	"context"
	"strings"
	"time"
)

const (
	grantsEvery = 5 * time.Minute
	// grantsRest is the pause between two looks while new replicas keep coming.
	grantsRest = 30 * time.Second
)

// followGrants looks at the grants every access.every, and sooner for a new replica. Each warning is logged when it first appears.
func (l *Loop) followGrants(ctx context.Context, g *generation) {
	if !g.Config.Access.IsOn() {
		return
	}
	every := cmp.Or(g.Config.Access.Every, grantsEvery)
	var last time.Time
	var replicas int
	var told map[tableWarning]bool
	for sleep(ctx, min(g.Config.Interval, every, grantsRest), nil) {
		now, waited := l.countReplicas(), time.Since(last)
		if now == 0 || waited < every && (now == replicas || waited < grantsRest) {
			continue
		}
		warnings := map[tableWarning]bool{}
		for _, outcome := range g.Grants(ctx) {
			for _, text := range outcome.Warnings {
				// An error's own text may differ each time, by a request's id.
				warning := tableWarning{outcome.Table, topicOf(text)}
				warnings[warning] = true
				if !told[warning] && ctx.Err() == nil {
					l.Log().Warn(text, "table", outcome.Table)
				}
			}
		}
		last, replicas, told = time.Now(), now, warnings
	}
}

type tableWarning struct{ table, topic string }

func topicOf(warning string) string {
	topic, _, _ := strings.Cut(warning, ": ")
	return topic
}
