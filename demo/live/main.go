// Command live plays a recorded incident into a running daemon, and says where to look.
// Run it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"analyzerd/internal/cli"
	"analyzerd/internal/testkit"
)

type demo struct {
	recording, address string
	speed              float64
}

func main() {
	var d demo
	flag.StringVar(&d.recording, "recording", "testdata/recordings/pruned-binding", "the recording to play")
	flag.StringVar(&d.address, "address", "127.0.0.1:9744", "where to serve; another port is taken if this one is in use")
	flag.Float64Var(&d.speed, "speed", 4, "how many times faster than it happened")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := d.run(ctx, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends.
func (d demo) run(ctx context.Context, out io.Writer) error {
	if d.speed < 1 {
		return errors.New("-speed must be at least 1")
	}
	logs, err := os.MkdirTemp("", "analyzerd-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(logs)
	player, err := testkit.NewPlayer(d.recording, logs, d.speed)
	if err != nil {
		return err
	}
	address, err := freeAddress(d.address)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, `Playing %s into %s, which takes %s.
The page updates by itself: a finding turns up as pending, and opens once it has lasted.

  Page     http://%[4]s/
  Report   http://%[4]s/api/v1/report
  Metrics  http://%[4]s/metrics

`, d.recording, logs, player.Duration().Round(time.Second), address)

	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if cli.Run(running, []string{"run", "--web.listen-address", address, logs}, nil, out, out) != 0 {
			return errors.New("the daemon failed")
		}
		return nil
	})
	tasks.Go(func() error {
		if err := player.PlayLogs(running); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "\nThe logs have ended, and a dump of the InstallPlans follows. See http://%s/ and stop with Ctrl-C.\n", address)
		return player.WriteDumps()
	})
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func freeAddress(wanted string) (string, error) {
	listener, err := net.Listen("tcp", wanted)
	if errors.Is(err, syscall.EADDRINUSE) {
		host, _, _ := net.SplitHostPort(wanted) // Listen has split it.
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
