// Command icemirror replicates Apache Iceberg tables across regions and clouds,
// and proves that the replicas work.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills at once, which is safe too.
	context.AfterFunc(ctx, stop)
	limitGarbage()
	os.Exit(execute(ctx, newRoot()))
}
