// Command textsql builds text-to-SQL training data, scores predictions and
// writes results tables.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"textsql/cmd/textsql/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
