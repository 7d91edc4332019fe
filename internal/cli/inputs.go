package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fleet"
	"analyzerd/internal/parse"
	"analyzerd/internal/plain"
	"analyzerd/internal/replay"
	"analyzerd/internal/source/files"
	"analyzerd/internal/verdict"
)

const pathHelp = `A PATH is a file, a folder, a glob, a tar or zip archive, a pipe, or - for standard input.
Files and archives may be compressed with gzip, zstd, xz or bzip2. Content decides what a file
is, never its name.`

// pathFlags say how the commands that read to the end treat their paths.
type pathFlags struct {
	maxSpoolMiB uint32
	noProgress  bool
}

func (p *pathFlags) register(flags *pflag.FlagSet) {
	flags.Uint32Var(&p.maxSpoolMiB, "max-spool-mib", files.DefaultMaxSpool>>20, "the most temporary disk space for the members of compressed archives, in MiB")
	flags.BoolVar(&p.noProgress, "no-progress", false, "show no progress bar on a terminal")
}

// read gives the events of in to apply.
func (p *pathFlags) read(cmd *cobra.Command, in replay.Input, apply func([]event.Event) error) (*replay.Summary, error) {
	if p.maxSpoolMiB == 0 {
		return nil, errors.New("--max-spool-mib must be positive")
	}
	in.Stdin, in.MaxSpool, in.Meter = cmd.InOrStdin(), int64(p.maxSpoolMiB)<<20, new(files.Meter)
	if !p.noProgress && isTerminal(cmd.ErrOrStderr()) {
		defer replay.ShowProgress(cmd.ErrOrStderr(), in.Meter)()
	}
	summary, err := replay.Read(cmd.Context(), in, apply)
	if cmd.Context().Err() != nil {
		return nil, errors.New("interrupted")
	}
	return summary, err
}

func warn(cmd *cobra.Command, lines ...string) {
	for _, line := range lines {
		cmd.PrintErrln("analyzerd:", plain.Line(line))
	}
}

// inputFlags are the flags of the commands that read collected material to its end.
type inputFlags struct {
	analysis  analysisFlags
	paths     pathFlags
	kafka     kafkaFlags
	kube      kubeFlags
	narrowing replay.Narrowing
}

// register adds all flags but those that narrow the report.
func (i *inputFlags) register(cmd *cobra.Command) {
	i.analysis.register(cmd.Flags())
	i.paths.register(cmd.Flags())
	i.kafka.registerReplay(cmd.Flags())
	i.kube.register(cmd.Flags())
}

func (i *inputFlags) registerNarrowing(flags *pflag.FlagSet) {
	flags.Var(&i.narrowing.Since, "since", "show only findings that stood at or after this time: RFC 3339, a date, or a duration back from the newest event")
	flags.Var(&i.narrowing.Until, "until", "show only findings that began at or before this time; a date includes its day")
	flags.StringSliceVarP(&i.narrowing.Namespaces, "namespace", "n", nil, "show only findings and claims that concern this `NAMESPACE`; repeatable")
}

// replay reads all input. It returns the fleet that has seen it, and its report, narrowed and with silences marked.
func (i *inputFlags) replay(cmd *cobra.Command, paths []string) (*fleet.Fleet, *verdict.Report, error) {
	// Silences are checked now, not after minutes of reading.
	if err := errors.Join(i.analysis.check(), i.narrowing.Check(), applySilences(cmd, &verdict.Report{})); err != nil {
		return nil, nil, err
	}
	judge, summary, err := i.read(cmd, paths)
	if err != nil {
		return nil, nil, err
	}
	report := judge.Report(correlate.Conditions{Final: true})
	report.Coverage.SkippedFiles += summary.Skipped
	if hidden := i.narrowing.Apply(&report); hidden > 0 {
		report.Coverage.Filtered = hidden
		warn(cmd, fmt.Sprintf("findings left out by --since, --until or --namespace: %d", hidden))
		// Whoever is handed the report does not see the warning.
		report.Coverage.Limits = append(report.Coverage.Limits, fmt.Sprintf("Findings left out by --since, --until or --namespace: %d. Run without them to see all.", hidden))
	}
	return judge, &report, applySilences(cmd, &report)
}

// read gives all input to a new fleet.
func (i *inputFlags) read(cmd *cobra.Command, paths []string) (*fleet.Fleet, *replay.Summary, error) {
	in, names := i.input(paths)
	if len(names) == 0 {
		return nil, nil, errNoInput(cmd)
	}
	followHeap(replayHeap, i.analysis.budget())
	collectAfter(replayGrowth)
	options := i.analysis.options()
	options.JoinUnnamed = true
	judge := fleet.New(options)
	summary, err := i.paths.read(cmd, in, func(events []event.Event) error {
		judge.Apply(events)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if summary.Records == 0 {
		return nil, nil, summary.NothingUsable(names)
	}
	warn(cmd, summary.Warnings()...)
	return judge, summary, nil
}

// input returns what to read, and its names for messages.
func (i *inputFlags) input(paths []string) (replay.Input, []string) {
	in, names := replay.Input{Paths: paths, Parse: parse.Options{Subjects: i.analysis.Subjects}}, pathNames(paths)
	if i.kube.enabled() {
		in.Snapshot, names = i.kube.snapshot, append(names, "the cluster")
	}
	if i.kafka.enabled() {
		since, until := i.narrowing.Window(time.Time{})
		names = append(names, "the Kafka topics")
		in.Log = func(ctx context.Context, emit func([]event.Event)) error {
			return i.kafka.replay(ctx, &i.analysis, since, until, emit)
		}
	}
	return in, names
}

func pathNames(paths []string) []string {
	names := slices.Clone(paths)
	for i, name := range names {
		if name == "-" {
			names[i] = files.StdinName
		}
	}
	return names
}

func errNoInput(cmd *cobra.Command) error {
	return fmt.Errorf("name a file, folder or archive to read, or - for standard input; see `%s --help`", cmd.CommandPath())
}
