package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"analyzerd/internal/plain"
	"analyzerd/internal/source/kube"
)

const dumpName = "cluster-objects.json"

func newCollectCommand() *cobra.Command {
	var cluster kubeFlags
	cmd := &cobra.Command{
		Use:   "collect [flags] DIR",
		Short: "Write the dump of a cluster's objects that replay wants",
		Long: `Collect writes a cluster's roles, bindings, service accounts and namespaces to
DIR/` + dumpName + `, with what installers recorded, if any did. It reads no Secret unless given
--kube.release-secrets, and leaves out every field that may hold one. It collects no logs: save those first.

A kind that the account may not list is left out; this command and the report both say so.
The exit status is 0 if the dump was written, and 2 if not.`,
		Example: `  kubectl logs --timestamps --prefix -n widgets deploy/widget-operator > operator.log
  analyzerd collect evidence
  analyzerd replay operator.log evidence`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "-" {
				return fmt.Errorf("name one folder to write to; see `%s --help`", cmd.CommandPath())
			}
			config, err := cluster.connect(slog.New(slog.DiscardHandler))
			if err != nil {
				return err
			}
			path := filepath.Join(args[0], dumpName)
			hauls, err := writeDump(cmd.Context(), config, cluster.Options, path)
			if cmd.Context().Err() != nil {
				return errors.New("interrupted")
			} else if err != nil {
				return err
			}
			return printHauls(cmd, path, hauls)
		},
	}
	cluster.registerCluster(cmd.Flags(), "")
	return cmd
}

// writeDump replaces an earlier dump only with a whole one.
func writeDump(ctx context.Context, config *rest.Config, options kube.Options, path string) ([]kube.Haul, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".collect-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	hauls, err := kube.Collect(ctx, config, options, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return hauls, os.Rename(file.Name(), path)
}

func printHauls(cmd *cobra.Command, path string, hauls []kube.Haul) error {
	var table strings.Builder
	for _, haul := range hauls {
		if haul.Refused {
			warn(cmd, "the account may not list "+haul.Resource+" across the cluster, so the dump lacks them")
		} else {
			fmt.Fprintf(&table, "%7d  %s\n", haul.Objects, haul.Resource)
		}
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%sWrote %s\n", &table, plain.Line(path))
	return err
}
