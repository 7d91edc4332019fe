// Command analyzerd holds Kubernetes audit logs and pod logs against RBAC and what installers claim.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"analyzerd/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process the default way, should a clean stop hang.
	context.AfterFunc(ctx, stop)
	status := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
