package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

func newAcknowledgeCommand() *cobra.Command {
	var (
		daemon daemonFlags
		reason string
		lasts  time.Duration
		undo   bool
	)
	cmd := &cobra.Command{
		Use:     "acknowledge ID --daemon URL --reason TEXT",
		Aliases: []string{"ack"},
		Short:   "Keep a daemon from alerting on a finding for a time",
		Long: `Keep a daemon from alerting on a finding, and on the others that the same change caused.
They stay in the report, as silenced. The daemon needs --web.enable-acknowledge.`,
		Example: `  analyzerd acknowledge 3f9a1c2b7d4e --daemon localhost:9744 --reason 'restoring the binding' --for 2h
  analyzerd acknowledge 3f9a1c2b7d4e --daemon localhost:9744 --undo`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			asked := &verdict.AcknowledgeRequest{Reason: reason, For: lasts.String()}
			switch {
			case daemon.URL == "":
				return errors.New("give the daemon's address with --daemon")
			case undo:
				asked = nil
			case reason == "":
				return errors.New("say why with --reason")
			}
			d, err := daemon.connect(nil)
			if err != nil {
				return err
			}
			given, err := d.Acknowledge(cmd.Context(), args[0], asked)
			if err != nil {
				return err
			}
			outcome := "is acknowledged until " + given.Expires.UTC().Format(time.DateTime) + " UTC"
			if undo {
				outcome = "is no longer acknowledged"
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Finding %s %s.\n", plain.Line(given.ID), outcome)
			return err
		},
	}
	flags := cmd.Flags()
	daemon.register(flags, "daemon")
	flags.Lookup("daemon").Usage = "the daemon's `URL`"
	flags.StringVar(&reason, "reason", "", "why it need not alert; the page and the report show this")
	flags.DurationVar(&lasts, "for", 4*time.Hour, "how long, up to 720h")
	flags.BoolVar(&undo, "undo", false, "take the acknowledgement back")
	return cmd
}
