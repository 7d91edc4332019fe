// Package flux knows Flux's Kustomizations. A HelmRelease only owns a release of Helm's, so package helm knows those.
package flux

import (
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/installer/release"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Installer is Flux's kustomize-controller.
var Installer = &release.Installer{
	Words: installer.Terms{
		ID: event.Flux, Name: "Flux", Plan: "Kustomization", App: "source", Package: "repository",
		Dump:    "`analyzerd collect DIR`",
		Restore: "from the repository",
		Report:  "Report it to Flux's maintainers, with the evidence from `analyzerd replay --output markdown`.",
		Itself:  ", although this Kustomization still lists it",
		Deletes: "Flux prunes what a Kustomization ceases to list, whoever else uses it: give each Kustomization its own name for the object.",
		Edits:   "Flux made the edit, and will again for as long as the repository says so: correct it there.",
	},
	Agents: map[string]string{"kustomize-controller": "Flux"},
	Kinds:  []event.Kind{event.Kustomization},
	Heal:   heal, Undo: undo, Block: block,
}

func heal(r *release.Release) installer.Step {
	target := " kustomization " + release.In(r.Name.Namespace) + " -- " + plain.Word(r.Name.Name)
	if r.Says.Suspended {
		return installer.Step{Advice: "Resume the Kustomization with the command below: it is suspended, so Flux puts nothing back. Ask first why it was suspended.", Command: "flux resume" + target}
	}
	return installer.Step{Advice: "Have Flux apply the Kustomization now, with the command below; otherwise it does at its next interval.", Command: "flux reconcile" + target}
}

func undo(_ *release.Release, revision string) installer.Step {
	return installer.Step{Advice: "Until then, revert the repository to " + revision + ": Flux would undo a change to the role itself."}
}

func block(_ *release.Release, failure *event.Condition, b *installer.Block) {
	b.Advice = "Remove the cause that Flux names, in the repository. Flux then goes on by itself."
	switch failure.Reason {
	case "DependencyNotReady", "Progressing":
		b.Advice = "" // It only waits, and what it waits for tells of any fault.
	case "ArtifactFailed":
		b.Cause, b.Passing, b.Patience = verdict.Unresolved, true, tolerance.Lingering
		b.Advice = "Check the Kustomization's source and path, with `flux get sources all --all-namespaces`. Flux then goes on by itself."
	case "HealthCheckFailed":
		b.Cause, b.Advice = verdict.UnmetRequirement, "Find out why the objects that Flux names do not become ready. It goes on by itself once they do."
	}
}
