// Package olmv1 knows the ClusterExtensions of OLM v1, with either of its appliers.
package olmv1

import (
	"strings"

	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/installer/release"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Installer is OLM v1's operator-controller.
var Installer = &release.Installer{
	Words: installer.Terms{
		ID: event.OLMv1, Name: "OLM v1", Plan: "extension", App: "bundle", Package: "bundle", Guarded: true,
		Dump:    "`analyzerd collect --kube.release-secrets DIR`",
		Restore: "from the bundle",
		Report:  "Report it to OLM's maintainers, with the evidence from `analyzerd replay --output markdown`.",
		Itself:  ", although this extension still lists it",
		Deletes: "OLM v1 deletes what an extension ceases to list, whoever else uses it.",
		Edits:   "OLM v1 made the edit, and will again for as long as the bundle says so: tell its author.",
	},
	Agents: map[string]string{"operator-controller": "OLM v1"},
	Kinds:  []event.Kind{event.Extension}, Records: true,
	Heal: heal, Undo: undo, Block: block,
}

func heal(*release.Release) installer.Step {
	return installer.Step{Advice: "Check that operator-controller runs, and what the ClusterExtension's Progressing condition says: it puts lost objects back at once, unless it is down or refused."}
}

func undo(*release.Release, string) installer.Step {
	return installer.Step{Advice: "Until then, pin the earlier version in the ClusterExtension, with `upgradeConstraintPolicy: SelfCertified`, if that version can take over again."}
}

func block(_ *release.Release, failure *event.Condition, b *installer.Block) {
	says := func(words string) bool { return strings.Contains(failure.Message, words) }
	b.Final = failure.Reason == "Blocked"
	switch {
	case says("no bundles found"), says("in multiple catalogs"), says("in catalogs"):
		b.Cause, b.Advice = verdict.Unresolved, "Correct the ClusterExtension's package, channel, version or catalog selector."
	case says("error walking catalogs"):
		// A catalog that is starting does this to every extension.
		b.Cause, b.Passing, b.Patience = verdict.Unresolved, true, tolerance.Lingering
		b.Advice = "Check the catalogs, with `kubectl get clustercatalogs`: one that does not answer stops OLM v1."
	case says("service account") && says("not found"):
		b.Cause, b.Advice = verdict.UnmetRequirement, "Create the ServiceAccount that the ClusterExtension names."
	default:
		b.Advice = "Remove the cause that OLM v1 names."
	}
	if b.Final {
		b.Advice += " It tries again only once the ClusterExtension is changed."
	} else {
		b.Advice += " It then goes on by itself."
	}
}
