package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"analyzerd/internal/event"
	"analyzerd/internal/explain"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

type explainFlags struct {
	input  inputFlags
	daemon daemonFlags
	format choice
	color  colorFlag
	redact bool
}

func newExplainCommand() *cobra.Command {
	var e explainFlags
	cmd := &cobra.Command{
		Use:   "explain [flags] TARGET PATH...",
		Short: "Tell the history of one finding, object, plan or service account",
		Long: `Explain prints what the evidence says of one thing, also when nothing is wrong with it.
It reads the same input as replay, or asks a running daemon.

TARGET is a finding's id, KIND/NAME or KIND/NAMESPACE/NAME with KIND as kubectl takes it,
a plan's or a service account's NAME or NAMESPACE/NAME, or a user name.

` + pathHelp + `

The exit status is 0 if the target was explained, and 2 if it is unknown or the job could not be done.`,
		Example: `  # Who made this binding, and who deleted it?
  analyzerd explain clusterrolebinding/widget-operator must-gather.tar.gz

  # What was this account allowed and denied?
  analyzerd explain sa/widgets/widget-operator audit.log

  # The same, as the daemon sees it now
  analyzerd explain --daemon http://localhost:9744 sa/widgets/widget-operator`,
		RunE: e.run,
	}
	e.input.register(cmd)
	e.format.register(cmd, "output", "o", "the format", "text", "json")
	e.color.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&e.redact, "redact", false, redactUsage)
	e.daemon.register(flags, "daemon")
	return cmd
}

func (e *explainFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a finding, object, plan or service account to explain; see `%s --help`", cmd.CommandPath())
	}
	target, err := explain.ParseTarget(args[0])
	if err != nil {
		return err
	}
	explanation, err := e.explain(cmd, target, args[1:])
	if err != nil {
		if _, notThere := os.Stat(args[0]); notThere == nil {
			return fmt.Errorf("%w\n%s was taken for the TARGET, which comes before the paths", err, args[0])
		}
		return err
	}
	if e.redact {
		if explanation, err = explanation.Redact(); err != nil {
			return err
		}
	}
	if e.format.value == "json" {
		return report.JSON(cmd.OutOrStdout(), explanation)
	}
	return explanation.Text(cmd.OutOrStdout(), e.color.style(cmd.OutOrStdout()))
}

func (e *explainFlags) explain(cmd *cobra.Command, target explain.Target, paths []string) (*explain.Explanation, error) {
	if e.daemon.URL == "" {
		judge, r, err := e.input.replay(cmd, paths)
		if err != nil {
			return nil, err
		}
		return explain.Explain(target, r, func(object event.Ref) ([]verdict.History, error) { return judge.History(object), nil })
	}
	if e.redact && len(paths) == 0 {
		return nil, errors.New("--redact needs paths to read: a daemon's answer does not mark every name in it")
	}
	daemon, err := e.daemon.connect(paths)
	if err != nil {
		return nil, err
	}
	return explain.Ask(cmd.Context(), daemon, target)
}
