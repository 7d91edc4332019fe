package cli

import (
	"github.com/spf13/cobra"

	"analyzerd/internal/replay"
)

func newDenialsCommand() *cobra.Command {
	var paths pathFlags
	var format choice
	cmd := &cobra.Command{
		Use:   "denials [flags] PATH...",
		Short: "List every refusal in audit logs and pod logs, without judging it",
		Long: `Denials prints a line for each refusal, of anyone and for any cause, in the order of time.
A healthy cluster has many: replay tells which ones matter.

` + pathHelp + `

The exit status is 0 whether or not there is a refusal, and 2 if a path cannot be read.`,
		Example: `  # What is this operator refused?
  kubectl logs deploy/my-operator | analyzerd denials -

  # Who is refused most?
  analyzerd denials --output json audit.log | jq -r .user | sort | uniq -c | sort -rn`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errNoInput(cmd)
			}
			// Lines and a bar would overwrite each other.
			paths.noProgress = paths.noProgress || isTerminal(cmd.OutOrStdout())
			list := replay.NewDenialList(cmd.OutOrStdout(), format.value == "json")
			followHeap(replayHeap, containerMemory())
			collectAfter(replayGrowth)
			summary, err := paths.read(cmd, replay.Input{Paths: args, LogsOnly: true}, list.Print)
			if err != nil {
				return err
			}
			warn(cmd, summary.Warnings()...)
			warn(cmd, list.Remarks(summary)...)
			return nil
		},
	}
	format.register(cmd, "output", "o", "the format; json is one object a line", "text", "json")
	paths.register(cmd.Flags())
	return cmd
}
