// Package cli turns arguments into calls of the other packages, and results into exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"analyzerd/internal/plain"
)

// version is set by the linker in release builds.
var version string

// errFindings ends a command with exit status 1 and no message: the report has said it all.
var errFindings = errors.New("a finding is open")

// Run runs one command and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	default:
		// cobra indents its suggestions with a tab, which would show as an escape.
		_, _ = fmt.Fprintln(stderr, "analyzerd:", plain.Lines(strings.ReplaceAll(err.Error(), "\n\t", "\n  ")))
		return 2
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "analyzerd",
		Short: "Tell why a Kubernetes operator lost an object or a permission, with proof",
		Long: `analyzerd reads API server audit logs, pod logs and a cluster's objects. It tells why a workload
lost an object or a permission, who did it, and the smallest fix. It never writes to a cluster.`,
		Example: `  analyzerd replay must-gather.tar.gz
  analyzerd collect evidence && analyzerd replay audit.log evidence
  analyzerd replay --kube audit.log
  kubectl logs deploy/my-operator | analyzerd denials -
  analyzerd run --state-dir /var/lib/analyzerd /var/log/kubernetes /var/log/pods`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: applyConfig,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	registerConfig(root.PersistentFlags())
	root.AddCommand(newReplayCommand(), newCheckCommand(), newUsageCommand(), newChangesCommand(), newCollectCommand(), newExplainCommand(), newDenialsCommand(),
		newAcknowledgeCommand(), withKeepTrying(newRunCommand()), newForwardCommand())
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
