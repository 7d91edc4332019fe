package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/forward"
	"analyzerd/internal/parse"
	"analyzerd/internal/server"
	"analyzerd/internal/source/follow"
	"analyzerd/internal/state"
)

type forwardFlags struct {
	service     serviceFlags
	follow      followFlags
	brokers     brokerFlags
	kube        kubeFlags
	webhook     webhookFlags
	compression choice

	topic, group string
	subjects     event.Subjects
	options      forward.Options
}

func newForwardCommand() *cobra.Command {
	var f forwardFlags
	cmd := &cobra.Command{
		Use:   "forward [flags] [PATH...]",
		Short: "Follow a node's files, and send what matters to Kafka",
		Long: `Follow files, folders and globs as run does, and send what the analysis needs to a Kafka topic,
keyed by the cluster's name. Run one on each node, and ` + "`analyzerd run --kafka.topics`" + ` anywhere.

No token, Secret data or text of a log line is sent. While Kafka is down, reading waits.
SIGTERM sends what waits, stores a checkpoint and exits with status 0.`,
		Example: `  analyzerd forward --cluster prod --kafka.brokers kafka:9092 --kafka.topic analyzerd \
    --state-dir /var/lib/analyzerd /var/log/kubernetes /var/log/pods

  # Once for each cluster: its objects, from the API
  analyzerd forward --cluster prod --node watch --kafka.brokers kafka:9092 --kafka.topic analyzerd --kube`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.service.register(flags)
	f.follow.register(flags)
	f.brokers.register(flags)
	f.kube.register(flags)
	f.webhook.register(flags)
	f.compression.register(cmd, "kafka.compression", "", "how records are compressed; Event Hubs takes only gzip or none", "zstd", "gzip", "snappy", "lz4", "none")
	registerSubjects(flags, &f.subjects)
	registerMessageSize(flags, &f.options.MaxMessageBytes)
	flags.StringVar(&f.topic, "kafka.topic", "", "the topic to write to, which must exist")
	flags.StringVar(&f.group, "kafka.group", "analyzerd", "the analyzers' group, which is asked for the cluster's partition in case the topic has grown")
	flags.StringVar(&f.options.Cluster, "cluster", "", "the cluster's name, the same on all of its nodes")
	flags.StringVar(&f.options.Node, "node", "", "this node's name, unique in the cluster (default: the host name)")
	return cmd
}

func (f *forwardFlags) run(cmd *cobra.Command, args []string) error {
	connection, err := f.brokers.connect()
	if err := errors.Join(err, f.check()); err != nil {
		return err
	}
	if f.options.Log, err = f.service.logger(cmd.ErrOrStderr()); err != nil {
		return err
	}
	paths, err := followedPaths(cmd, args)
	if err != nil {
		return err
	}
	if err := f.openSources(paths, f.options.Log); err != nil {
		return err
	}
	if f.service.stateDir != "" {
		if f.options.Store, err = state.Open(f.service.stateDir, "forward"); err != nil {
			return err
		}
		defer f.options.Store.Close()
	}
	producer := broker.NewProducer(connection, f.topic, f.options.Cluster)
	defer producer.Close()
	if err := producer.Compression.UnmarshalText([]byte(f.compression.value)); err != nil {
		return err
	}
	producer.Group, producer.Unlisted = f.group, func(err error) {
		f.options.Log.Warn("the analyzers' group cannot be asked, so a topic that has grown may split this cluster", "group", f.group, "err", err)
	}
	f.options.Producer = producer
	followHeap(daemonHeap, containerMemory())
	return f.serve(cmd.Context())
}

func (f *forwardFlags) check() error {
	const longestName = 253
	if f.options.Node == "" {
		var err error
		if f.options.Node, err = os.Hostname(); err != nil {
			return fmt.Errorf("--node is required, since the host name is unknown: %w", err)
		}
	}
	var err error
	switch {
	case f.options.Cluster == "":
		err = errors.New("--cluster is required: it keeps this cluster's evidence together, and apart from others'")
	case len(f.options.Cluster) > longestName || len(f.options.Node) > longestName:
		err = fmt.Errorf("--cluster and --node may have at most %d bytes", longestName)
	case f.follow.rescan <= 0:
		err = errors.New("--rescan-interval must be positive")
	}
	return errors.Join(err, checkName("--cluster", f.options.Cluster), checkName("--node", f.options.Node),
		checkTopics("--kafka.topic", f.topic), checkMessageSize(f.options.MaxMessageBytes), checkSubjects(f.subjects))
}

func (f *forwardFlags) openSources(paths []string, log *slog.Logger) (err error) {
	if len(paths) == 0 && !f.kube.enabled() && !f.webhook.enabled() {
		return errors.New("nothing to forward; give a PATH, --webhook.listen-address or --kube")
	}
	if f.webhook.enabled() {
		if f.options.Webhook, err = f.webhook.source(f.subjects, log); err != nil {
			return err
		}
	}
	if len(paths) > 0 {
		options := f.follow.options(paths, f.service.stateDir, log)
		options.Parse = parse.Options{Subjects: f.subjects}
		if f.options.Files, err = follow.New(options); err != nil {
			return err
		}
	}
	if f.kube.enabled() {
		f.options.Watch, err = f.kube.source(log)
	}
	return err
}

func (f *forwardFlags) serve(ctx context.Context) error {
	forwarder, err := forward.New(f.options)
	if err != nil {
		return err
	}
	web, err := server.Listen(f.service.web, f.options.Log)
	if err != nil {
		return err
	}
	defer web.Close()
	web.Registry.MustRegister(forwarder)
	for _, source := range []feed.Source{f.options.Files, f.options.Watch} {
		if collector, ok := source.(prometheus.Collector); ok {
			web.Registry.MustRegister(collector)
		}
	}
	if f.options.Store != nil {
		web.Registry.MustRegister(f.options.Store)
	}
	f.options.Log.Info("forwarding", "cluster", f.options.Cluster, "node", f.options.Node, "topic", f.topic)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return web.Serve(ctx, forwarder.Ready) })
	tasks.Go(func() error { return forwarder.Run(ctx) })
	return tasks.Wait()
}
