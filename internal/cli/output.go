package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

// register adds the flag, with completion. The first allowed word is the default.
func (c *choice) register(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.value, c.allowed = allowed[0], allowed
	cmd.Flags().VarP(c, name, shorthand, usage)
	completeWith(cmd, name, allowed)
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func completeWith(cmd *cobra.Command, flag string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// colorFlag is --color, for every command that prints a report as text.
type colorFlag struct{ when choice }

func (c *colorFlag) register(cmd *cobra.Command) {
	c.when.register(cmd, "color", "", "when to colour text; auto is on a terminal, unless NO_COLOR is set", "auto", "always", "never")
}

// style says how text should look on w.
func (c *colorFlag) style(w io.Writer) report.Style {
	const widestProse = 130
	style := report.Style{Color: c.when.value == "always"}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			style.Width = min(columns, widestProse)
		}
		if c.when.value == "auto" {
			style.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		}
	}
	return style
}

const redactUsage = "replace people's names, e-mail and IP addresses, and home folders"

// outputFlags say how replay prints its report and when it fails.
type outputFlags struct {
	format       choice
	color        colorFlag
	failOn       []string
	failOnLatent bool
	redact       bool
}

func kindNames() []string {
	var names []string
	for _, kind := range verdict.Kinds() {
		names = append(names, string(kind))
	}
	return names
}

func (o *outputFlags) register(cmd *cobra.Command) {
	o.format.register(cmd, "output", "o", "the report's format", "text", "json", "html", "markdown")
	o.color.register(cmd)
	cmd.Flags().StringSliceVar(&o.failOn, "fail-on", nil,
		"exit 1 only for an open finding of this `KIND`, not of any; repeatable: "+strings.Join(kindNames(), ", "))
	completeWith(cmd, "fail-on", kindNames())
	cmd.Flags().BoolVar(&o.failOnLatent, "fail-on-latent", false, "exit 1 for a latent finding too")
	cmd.Flags().BoolVar(&o.redact, "redact", false, redactUsage)
}

func (o *outputFlags) check() error {
	for _, kind := range o.failOn {
		if !slices.Contains(kindNames(), kind) {
			return fmt.Errorf("--fail-on %q: choose from %s", kind, strings.Join(kindNames(), ", "))
		}
	}
	return nil
}

// finish prints the report, and returns errFindings if it should fail the command.
func (o *outputFlags) finish(cmd *cobra.Command, r *verdict.Report) error {
	if err := o.print(cmd.OutOrStdout(), r); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	for i := range r.Findings {
		if f := &r.Findings[i]; (f.Alerting() || o.failOnLatent && f.Warning()) && (len(o.failOn) == 0 || slices.Contains(o.failOn, string(f.Kind))) {
			return errFindings
		}
	}
	return nil
}

func (o *outputFlags) print(w io.Writer, r *verdict.Report) error {
	if o.redact {
		var err error
		if r, err = report.Redact(r); err != nil {
			return err
		}
	}
	switch o.format.value {
	case "html":
		return report.HTML(w, r)
	case "markdown":
		return report.Markdown(w, r)
	case "json":
		return report.JSON(w, r)
	default:
		return report.Text(w, r, o.color.style(w))
	}
}
