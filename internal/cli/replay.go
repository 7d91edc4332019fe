package cli

import "github.com/spf13/cobra"

func newReplayCommand() *cobra.Command {
	var input inputFlags
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "replay [flags] PATH...",
		Short: "Analyze collected logs and dumps, and print the report",
		Long: `Replay reads audit logs, pod logs and dumps of a cluster's objects, and says what
went wrong, who did it, what proves it and how to mend it.

` + pathHelp + `

The exit status is 0 with no open finding, 1 with one, and 2 if the job could not be done.`,
		Example: `  # A must-gather, as it was downloaded
  analyzerd replay must-gather.tar.gz

  # Audit logs, with a dump that was taken after them
  analyzerd collect objects
  analyzerd replay 'logs/**/audit*.log*' objects

  # The same, asking the cluster for its objects
  analyzerd replay --kube /var/log/kubernetes/audit

  # One namespace's last two hours, for a script
  analyzerd replay --namespace widgets --since 2h --output json logs/`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := output.check(); err != nil {
				return err
			}
			_, report, err := input.replay(cmd, paths)
			if err != nil {
				return err
			}
			return output.finish(cmd, report)
		},
	}
	input.register(cmd)
	input.registerNarrowing(cmd.Flags())
	output.register(cmd)
	return cmd
}
