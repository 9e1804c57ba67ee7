// Command textsql builds text-to-SQL training data, scores predictions and
// writes results tables.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"textsql/cmd/textsql/internal/cli"
)

// smallestHeap spares a short command the many collections of a heap that starts small.
// The pages that stand for it are never touched, and so take no memory.
const smallestHeap = 24 << 20

func main() {
	floor := make([]byte, smallestHeap)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	status := cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	runtime.KeepAlive(floor)
	os.Exit(status)
}
