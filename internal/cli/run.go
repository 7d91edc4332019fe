package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"analyzerd/internal/config"
	"analyzerd/internal/daemon"
	"analyzerd/internal/feed"
	"analyzerd/internal/metric"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/follow"
)

// followFlags are the flags of every command that follows files.
type followFlags struct {
	exclude []string
	rescan  time.Duration
}

func (f *followFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.exclude, "exclude", nil, "a glob of files or folders not to follow; one with no slash matches names; may be repeated")
	flags.DurationVar(&f.rescan, "rescan-interval", follow.DefaultRescan, "how often to look for changes that the kernel does not announce, as on NFS")
}

func (f *followFlags) options(paths []string, stateDir string, log *slog.Logger) follow.Options {
	return follow.Options{Paths: paths, Exclude: f.exclude, StateDir: stateDir, Rescan: f.rescan, Log: log}
}

type runFlags struct {
	analysis analysisFlags
	service  serviceFlags
	follow   followFlags
	kafka    kafkaFlags
	kube     kubeFlags
	webhook  webhookFlags
	notify   notifyFlags

	pageURL                                    string
	partialLog, acknowledge                    bool
	retention, checkpointInterval, silentAfter time.Duration
}

func newRunCommand() *cobra.Command {
	var r runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] [PATH...]",
		Short: "Follow live logs, and serve findings and metrics",
		Long: `Follow files, folders and globs, Kafka topics, API servers' posts and the cluster itself, and serve what is found:
a page at /, /api/v1/report, /api/v1/status, /metrics, /-/healthy and /-/ready.

A file that has not been seen is read from its start, and so are the rotated files beside it.
SIGHUP reloads the config file's silences. SIGTERM stores a checkpoint and exits with status 0.`,
		Example: `  analyzerd run --state-dir /var/lib/analyzerd /var/log/kubernetes/audit.log /var/log/pods
  analyzerd run --kube --config analyzerd.yaml '/var/log/pods/operators_*'`,
		RunE: r.run,
	}
	flags := cmd.Flags()
	r.analysis.register(flags)
	r.service.register(flags)
	r.follow.register(flags)
	r.kafka.registerRun(flags)
	r.kube.register(flags)
	r.webhook.register(flags)
	r.notify.register(cmd)
	flags.BoolVar(&r.acknowledge, "web.enable-acknowledge", false, "let whoever reaches the page acknowledge findings; --web.config.file says who does")
	flags.DurationVar(&r.silentAfter, "silent-after", time.Minute, "how long an audit log may pause before the status is blind; 0 is for ever")
	flags.StringVar(&r.pageURL, "web.external-url", "", "where people reach the page, for the links in alerts (default: the address that Prometheus scrapes)")
	flags.BoolVar(&r.partialLog, "partial-log", false, "this process sees only some of the cluster's API servers, so conclude nothing from what its log lacks")
	flags.DurationVar(&r.retention, "retention", 7*24*time.Hour, "how long resolved findings and retired claims are kept, in event time")
	flags.DurationVar(&r.checkpointInterval, "checkpoint-interval", 5*time.Second, "how often to store a checkpoint while input comes")
	return cmd
}

func (r *runFlags) run(cmd *cobra.Command, args []string) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)

	if err := r.check(); err != nil {
		return err
	}
	log, err := r.service.logger(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	paths, err := followedPaths(cmd, args)
	if err != nil {
		return err
	}
	notices, err := r.notify.options()
	if err != nil {
		return err
	}
	sources, err := r.sources(paths, log)
	if err != nil {
		return err
	}
	if r.kafka.enabled() {
		followHeap(consumerHeap, r.analysis.budget())
	} else {
		followHeap(daemonHeap, r.analysis.budget())
	}
	r.analysis.Journal = 1.0 / 8
	return daemon.Run(cmd.Context(), daemon.Options{
		Fleet: r.analysis.options(), Sources: sources, PartialLog: r.partialLog, Retention: r.retention,
		StateDir: r.service.stateDir, CheckpointInterval: r.checkpointInterval,
		Silences: silenceLoader(cmd, log), Reload: reload,
		Web: r.service.web, PageURL: r.pageURL, Acknowledge: r.acknowledge, Notify: notices, SilentAfter: r.silentAfter, Log: log,
	})
}

func (r *runFlags) check() error {
	switch {
	case r.retention <= 0:
		return errors.New("--retention must be positive")
	case r.checkpointInterval <= 0:
		return errors.New("--checkpoint-interval must be positive")
	case r.silentAfter < 0:
		return errors.New("--silent-after must not be negative")
	case r.follow.rescan <= 0:
		return errors.New("--rescan-interval must be positive")
	case r.pageURL != "" && !isPageURL(r.pageURL):
		return fmt.Errorf("--web.external-url must be like https://analyzerd.example.com/, with no user or #fragment and at most %d bytes", metric.MaxLabel)
	}
	return r.analysis.check()
}

func isPageURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil &&
		!strings.Contains(text, "#") && len(text) <= metric.MaxLabel
}

func (r *runFlags) sources(paths []string, log *slog.Logger) ([]feed.Source, error) {
	var sources []feed.Source
	var problems []error
	add := func(source feed.Source, err error) {
		sources, problems = append(sources, source), append(problems, err)
	}
	if len(paths) > 0 {
		options := r.follow.options(paths, r.service.stateDir, log)
		options.Parse = parse.Options{Subjects: r.analysis.Subjects}
		add(follow.New(options))
	}
	if r.kafka.enabled() {
		add(r.kafka.source(&r.analysis, log))
	}
	if r.kube.enabled() {
		add(r.kube.source(log))
	}
	if r.webhook.enabled() {
		add(r.webhook.source(r.analysis.Subjects, log))
	}
	if len(sources) == 0 {
		return nil, errors.New("nothing to follow; give a PATH, --kafka.brokers, --webhook.listen-address or --kube")
	}
	return sources, errors.Join(problems...)
}

// silenceLoader reads the config file anew at each call, and warns of changes that need a restart.
func silenceLoader(cmd *cobra.Command, log *slog.Logger) func() (config.Silences, error) {
	var first *config.File
	return func() (config.Silences, error) {
		file, err := loadConfig(cmd)
		switch {
		case err != nil:
			return nil, err
		case first == nil:
			first = &file
		case !first.SameSettings(file):
			log.Warn("only silences are reloaded; the config file's other changes need a restart")
		}
		return file.Silences, nil
	}
}
