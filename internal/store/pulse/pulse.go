// Package pulse lets a call that has nothing to show yet say that it is still at work, so that it is not given up as stalled.
package pulse

import "context"

type key struct{}

// Listen returns a context for which Beat calls heard.
func Listen(ctx context.Context, heard func()) context.Context {
	return context.WithValue(ctx, key{}, heard)
}

// Beat says that the call has made progress.
func Beat(ctx context.Context) {
	if heard, listening := ctx.Value(key{}).(func()); listening {
		heard()
	}
}
