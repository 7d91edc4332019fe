package cli

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"analyzerd/internal/client"
	"analyzerd/internal/correlate"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// accessFlags are what check, usage and changes share: they ask about one cluster, from input or through a daemon.
type accessFlags struct {
	input  inputFlags
	server daemonFlags
	format choice
	color  colorFlag
}

func (a *accessFlags) register(cmd *cobra.Command, moreFormats ...string) {
	a.input.register(cmd)
	a.server.register(cmd.Flags(), "server")
	a.format.register(cmd, "output", "o", "the format", append([]string{"text", "json", "markdown"}, moreFormats...)...)
	a.color.register(cmd)
}

// read returns the cluster that the input shows.
func (a *accessFlags) read(cmd *cobra.Command, paths []string) (*correlate.Correlator, error) {
	if err := errors.Join(a.input.analysis.check(), a.input.narrowing.Check()); err != nil {
		return nil, err
	}
	judge, _, err := a.input.read(cmd, paths)
	if err != nil {
		return nil, err
	}
	c, err := judge.One(a.input.analysis.Cluster)
	if err != nil {
		return nil, fmt.Errorf("%w with --cluster", err)
	}
	return c, nil
}

func (a *accessFlags) query() url.Values {
	n := &a.input.narrowing
	return url.Values{"cluster": {a.input.analysis.Cluster}, "namespace": n.Namespaces, "since": {n.Since.String()}, "until": {n.Until.String()}}
}

type accessAnswer interface {
	verdict.Check | verdict.Usage | verdict.Changes
	Version() int
}

// obtain answers from the input or, with --server, from the daemon.
func obtain[T accessAnswer](cmd *cobra.Command, a *accessFlags, paths []string, local func(*correlate.Correlator) *T, remote func(*client.Daemon) (T, error)) (*T, error) {
	if a.server.URL == "" {
		c, err := a.read(cmd, paths)
		if err != nil {
			return nil, err
		}
		return local(c), nil
	}
	daemon, err := a.server.connect(paths)
	if err != nil {
		return nil, err
	}
	answer, err := remote(daemon)
	if err != nil {
		return nil, err
	}
	return &answer, daemon.Speaks(answer.Version())
}

func show[T accessAnswer](cmd *cobra.Command, a *accessFlags, answer *T, sheet func(*T) *report.Sheet) error {
	switch out := cmd.OutOrStdout(); a.format.value {
	case "json":
		return report.JSON(out, answer)
	case "markdown":
		return sheet(answer).Markdown(out)
	default:
		return sheet(answer).Text(out, a.color.style(out))
	}
}

func newUsageCommand() *cobra.Command {
	var a accessFlags
	var accounts []string
	cmd := &cobra.Command{
		Use:   "usage [flags] PATH...",
		Short: "Hold what each account is granted against what it used",
		Long: `Usage lists each account's rules with their last use, and the requests that it made. Accounts with
wildcards or with dangerous rights that they did not use come first. With --output yaml it writes the
smallest roles that cover what was seen, unless the input may hide a use.

` + pathHelp + `

The exit status is 0, and 2 if the job could not be done.`,
		Example: `  # Who holds more than they use?
  analyzerd usage --kube /var/log/kubernetes/audit

  # Roles for one account, by all that a daemon has seen
  analyzerd usage --server http://localhost:9744 --account shop/cart --output yaml`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			usage, err := obtain(cmd, &a, paths, func(c *correlate.Correlator) *verdict.Usage { return c.Usage(a.input.narrowing.Accounts(accounts)) },
				func(d *client.Daemon) (verdict.Usage, error) {
					query := a.query()
					query["account"] = accounts
					return client.Get[verdict.Usage](cmd.Context(), d, "usage", query)
				})
			switch {
			case err != nil:
				return err
			case a.format.value != "yaml":
				return show(cmd, &a, usage, report.UsageSheet)
			case len(usage.Unsafe) > 0:
				return errors.New("roles cut down to this input could break something. " + strings.Join(usage.Unsafe, " "))
			case !slices.ContainsFunc(usage.Accounts, func(a verdict.Account) bool { return len(a.Needs) > 0 }):
				return errors.New("no such account made a request that needs a role")
			}
			warn(cmd, usage.Coverage.Limits...)
			return report.UsageYAML(cmd.OutOrStdout(), usage)
		},
	}
	a.register(cmd, "yaml")
	cmd.Flags().StringSliceVarP(&a.input.narrowing.Namespaces, "namespace", "n", nil, "show only the accounts of this `NAMESPACE`; repeatable")
	cmd.Flags().StringSliceVar(&accounts, "account", nil, "show only this account, as `NAMESPACE/NAME`; repeatable")
	return cmd
}

func newChangesCommand() *cobra.Command {
	var a accessFlags
	n := &a.input.narrowing
	cmd := &cobra.Command{
		Use:   "changes [flags] PATH...",
		Short: "List the changes to RBAC and ServiceAccounts",
		Long: `Changes lists every write to a role, a binding or a ServiceAccount: who made it and with what tool,
what was gained and lost where the input shows that, and which accounts were using the object.

` + pathHelp + `

The exit status is 0, and 2 if the job could not be done.`,
		Example: `  # What changed in the two hours before the log ends?
  analyzerd changes --since 2h --namespace shop /var/log/kubernetes/audit`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			a.input.analysis.Journal = 10
			changes, err := obtain(cmd, &a, paths, func(c *correlate.Correlator) *verdict.Changes { return n.Changes(c.Changes(n.Window)) },
				func(d *client.Daemon) (verdict.Changes, error) {
					return client.Get[verdict.Changes](cmd.Context(), d, "changes", a.query())
				})
			if err != nil {
				return err
			}
			return show(cmd, &a, changes, report.ChangesSheet)
		},
	}
	a.register(cmd)
	cmd.Flags().Var(&n.Since, "since", "show only changes at or after this time: RFC 3339, a date, or a duration back from the newest event")
	cmd.Flags().Var(&n.Until, "until", "show only changes at or before this time; a date includes its day")
	cmd.Flags().StringSliceVarP(&n.Namespaces, "namespace", "n", nil, "show only changes in this `NAMESPACE`, or to what its accounts use; repeatable")
	return cmd
}
