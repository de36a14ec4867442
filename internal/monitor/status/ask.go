package status

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/icemirror/icemirror/internal/config"
	"github.com/icemirror/icemirror/internal/monitor/web"
)

// Route is where a running replicator serves its report.
const Route = "/status.json"

const (
	askTimeout = 2 * time.Second
	// answerTimeout allows for the report of a large estate, once it has begun to come.
	answerTimeout = time.Minute
)

// ErrNoReplicator says that the config has no listen address, or that nothing listens there.
var ErrNoReplicator = errors.New("no replicator listens")

// AskReplicator returns the report of the replicator at the config's listen address, if it runs on this
// very config and has found its tables. Any error but ErrNoReplicator is a sentence to show the user.
func AskReplicator(ctx context.Context, cfg *config.Config) (Report, error) {
	if cfg.Listen == "" {
		return Report{}, ErrNoReplicator
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var report Report
	var network *net.OpError
	err := web.GetJSON(ctx, cfg, Route, askTimeout, &report)
	switch {
	case errors.As(err, &network) && network.Op == "dial":
		return Report{}, ErrNoReplicator
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("it did not answer within %s", askTimeout)
	case err != nil:
	case report.ConfigDigest != cfg.Digest():
		err = errors.New("it runs on another config; if the file has changed, reload it")
	case len(report.Tables) == 0:
		err = errors.New("it is still looking for tables")
	default:
		return report, nil
	}
	return Report{}, fmt.Errorf("the replicator at %s gave no status: %w", cfg.Listen, err)
}
