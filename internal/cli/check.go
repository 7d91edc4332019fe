package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"analyzerd/internal/client"
	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/parse/object"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

type checkFlags struct {
	accessFlags
	apply, remove []string
	namespace     string
	// placed counts the objects that were given the default namespace.
	placed int
}

func newCheckCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] [--apply FILE]... [--delete FILE]... PATH...",
		Short: "Say which permissions in use a change to RBAC would take away",
		Long: `Check learns from its input what RBAC there is and which permissions are in use. It takes away the
objects of each --delete, then adds those of each --apply, and says who would be refused. It changes nothing.

A FILE is YAML or JSON as kubectl takes it, a folder of such files, or - for standard input.

` + pathHelp + `

The exit status is 0 if nothing in use is lost, 1 if something is, and 2 if that cannot be told.`,
		Example: `  # Would this chart take something away?
  helm template web ./chart | analyzerd check --kube --namespace web --apply - /var/log/kubernetes/audit

  # The same for an upgrade, which also deletes what the new chart lacks, from a CI job without logs
  analyzerd check --server https://analyzerd.example --namespace web --output markdown \
    --delete <(helm get manifest web) --apply <(helm template web ./chart)`,
		RunE: c.run,
	}
	c.register(cmd)
	cmd.Flags().StringArrayVar(&c.apply, "apply", nil, "add the objects of this `FILE`, replacing any of the same name; repeatable")
	cmd.Flags().StringArrayVar(&c.remove, "delete", nil, "take away the objects of this `FILE`; repeatable")
	cmd.Flags().StringVarP(&c.namespace, "namespace", "n", "default", "the `NAMESPACE` of objects that state none")
	return cmd
}

func (c *checkFlags) run(cmd *cobra.Command, paths []string) error {
	proposal, err := c.proposal(cmd, paths)
	if err != nil {
		return err
	}
	check, err := obtain(cmd, &c.accessFlags, paths, func(cluster *correlate.Correlator) *verdict.Check { return cluster.Check(proposal) },
		func(d *client.Daemon) (verdict.Check, error) { return d.Check(cmd.Context(), c.query(), proposal) })
	if err != nil {
		return err
	}
	if c.placed > 0 && !cmd.Flags().Changed("namespace") {
		check.Coverage.Limits = append(check.Coverage.Limits, `Some objects state no namespace, and were taken to be in "default". If they go elsewhere, give --namespace.`)
	}
	switch err := show(cmd, &c.accessFlags, check, report.CheckSheet); {
	case err != nil:
		return err
	case len(check.Losses) > 0:
		return errFindings
	case len(check.Undecided) > 0:
		return errors.New("cannot tell. " + strings.Join(check.Undecided, " "))
	}
	return nil
}

func (c *checkFlags) proposal(cmd *cobra.Command, paths []string) (*verdict.Proposal, error) {
	named := slices.Concat(c.remove, c.apply, paths)
	switch stdin := slices.Index(named, "-"); {
	case len(c.remove)+len(c.apply) == 0:
		return nil, errors.New("name the change with --apply or --delete")
	case stdin >= 0 && slices.Contains(named[stdin+1:], "-"):
		return nil, errors.New("standard input can be read only once")
	case validation.IsDNS1123Label(c.namespace) != nil:
		return nil, fmt.Errorf("--namespace %q is no namespace's name", c.namespace)
	}
	deleted, err := c.objectsOf(cmd, c.remove)
	if err != nil {
		return nil, err
	}
	applied, err := c.objectsOf(cmd, c.apply)
	return &verdict.Proposal{Delete: deleted, Apply: applied}, err
}

func (c *checkFlags) objectsOf(cmd *cobra.Command, names []string) ([]*event.Object, error) {
	objects := []*event.Object{}
	for _, name := range names {
		documents := 0
		err := eachManifest(cmd.InOrStdin(), name, func(r io.Reader) error {
			manifest, err := object.ReadManifest(r, c.namespace)
			objects, documents, c.placed = append(objects, manifest.Objects...), documents+manifest.Documents, c.placed+manifest.Placed
			return err
		})
		if err != nil {
			return nil, err
		}
		// A tool that failed leaves its pipe empty, which must not pass for a harmless change.
		if documents == 0 {
			return nil, fmt.Errorf("%s holds no Kubernetes object", pathNames([]string{name})[0])
		}
	}
	return objects, nil
}

// eachManifest reads a file or, as `kubectl apply -R` does, the YAML and JSON files below a folder.
func eachManifest(stdin io.Reader, name string, read func(io.Reader) error) error {
	if name == "-" {
		if err := read(stdin); err != nil {
			return fmt.Errorf("standard input, %w", err)
		}
		return nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		name += string(filepath.Separator) // The walk then follows a link to a folder.
	}
	return filepath.WalkDir(name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path != name && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := read(file); err != nil {
			return fmt.Errorf("%s, %w", path, err)
		}
		return nil
	})
}
