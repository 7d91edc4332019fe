// Package daemon feeds endless sources to the correlators, keeps their state, and serves their verdicts.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"analyzerd/internal/config"
	"analyzerd/internal/feed"
	"analyzerd/internal/fleet"
	"analyzerd/internal/metric"
	"analyzerd/internal/notify"
	"analyzerd/internal/server"
	"analyzerd/internal/state"
	"analyzerd/internal/status"
	"analyzerd/internal/verdict"
)

// Options configures Run.
type Options struct {
	Fleet fleet.Options
	// Sources holds at most one of each kind.
	Sources []feed.Source
	// PartialLog says that the sources show only some of a cluster's API servers.
	PartialLog bool
	// SilentAfter is how long an audit log may pause before the daemon counts as blind; 0 is for ever.
	SilentAfter time.Duration
	// Retention is how long resolved findings and retired claims are kept, in event time.
	Retention time.Duration

	// StateDir is empty to run in memory.
	StateDir           string
	CheckpointInterval time.Duration

	// Silences loads the silences, at the start and whenever Reload gives a value.
	Silences func() (config.Silences, error)
	Reload   <-chan os.Signal

	Web server.Options
	// PageURL is where people reach the page, if that is not where Prometheus scrapes.
	PageURL string
	// Acknowledge lets those who reach the page acknowledge findings.
	Acknowledge bool
	// Notify is off without a URL.
	Notify notify.Options
	Log    *slog.Logger
}

type daemon struct {
	Options
	analysis *analysis
	sources  *server.Sources
	store    *state.Store
	journal  *journal
	spool    *server.Spool
	watch    *status.Watch
	// notifier is nil unless it is asked for.
	notifier *notify.Notifier

	// published is never changed, so that no reader waits for ingestion or stalls it.
	published atomic.Pointer[judgement]
	silences  atomic.Pointer[config.Silences]
	// reloadFailed says that the last reload was refused.
	reloadFailed atomic.Bool
	// storing keeps checkpoints in order.
	storing sync.Mutex
	// checkpointWanted asks for a checkpoint before its time.
	checkpointWanted signal
	// expired is when old findings were last forgotten.
	expired time.Time
}

type judgement struct {
	report  *verdict.Report
	stories []story
	// series are those of the findings and stories, built at the first scrape.
	series func() []prometheus.Metric
	took   time.Duration
	// behind and backlog are as lag gave them.
	behind, backlog bool
	// acknowledged holds the acknowledgements, by cluster.
	acknowledged map[string][]verdict.Acknowledgement
	// moved holds the clusters that came from or went to another process since the last judgement.
	moved map[string]bool
}

// signal wakes one goroutine, however often it was raised.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Run works until ctx ends or a source fails for good, and then stores a last checkpoint.
func Run(ctx context.Context, options Options) error {
	d := &daemon{
		Options: options, analysis: newAnalysis(options), sources: server.WatchSources(options.Sources...),
		journal: newJournal(options.Log), spool: server.NewSpool(), checkpointWanted: make(signal, 1),
		watch: status.New(status.Options{SilentAfter: options.SilentAfter, Cluster: options.Fleet.Cluster, Partial: options.PartialLog}, time.Now()),
	}
	silences, err := d.Silences()
	if err != nil {
		return err
	}
	d.silences.Store(&silences)
	if d.StateDir != "" {
		if d.store, err = state.Open(d.StateDir, "run"); err != nil {
			return err
		}
		defer d.store.Close()
	}
	web, err := server.Listen(d.Web, d.Log)
	if err != nil {
		return err
	}
	defer web.Close()
	if d.Notify.URL != "" {
		d.notifier = notify.New(d.Notify, cmp.Or(d.PageURL, "http://"+web.Address()+"/"), d.Log)
	}
	if err := d.load(); err != nil {
		return err
	}
	d.judge()
	d.route(web)
	d.Log.Info("started", "version", d.Web.Version, "address", web.Address(), "state", d.StateDir)

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return web.Serve(running, d.sources.Ready) })
	for _, source := range d.Sources {
		kind := source.Health().Kind
		from := d.analysis.positionsOf(kind)
		group.Go(func() error {
			if err := source.Run(running, from, &sink{d, kind}); err != nil {
				return fmt.Errorf("%s source: %w", kind, err)
			}
			return nil
		})
	}
	for _, loop := range []func(context.Context){d.keepJudging, d.keepCheckpointing, d.keepReloading, d.keepAssessing} {
		group.Go(func() error { loop(running); return nil })
	}
	if d.notifier != nil {
		web.Registry.MustRegister(metric.Collector(d.notifier.Collect))
		group.Go(func() error { d.notifier.Run(running, d.checkpointWanted.raise); return nil })
	}
	err = group.Wait()
	d.finish(ctx)
	return err
}

func (d *daemon) route(web *server.Server) {
	web.Registry.MustRegister(d.sources, metric.Collector(d.collect))
	if d.store != nil {
		web.Registry.MustRegister(d.store)
	}
	for _, source := range d.Sources {
		if collector, ok := source.(prometheus.Collector); ok {
			web.Registry.MustRegister(collector)
		}
	}
	for pattern, handler := range d.routes() {
		web.Handle(pattern, handler)
	}
}

func (d *daemon) keepReloading(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.Reload:
		}
		silences, err := d.Silences()
		if d.reloadFailed.Store(err != nil); err != nil {
			d.Log.Error("the config was not reloaded, and the old one stays", "err", err)
			continue
		}
		d.silences.Store(&silences)
		d.analysis.hurry()
		d.Log.Info("config reloaded", "silences", len(silences))
	}
}
