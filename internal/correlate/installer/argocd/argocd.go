// Package argocd knows Argo CD's Applications.
package argocd

import (
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/installer/release"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Installer is Argo CD.
var Installer = &release.Installer{
	Words: installer.Terms{
		ID: event.ArgoCD, Name: "Argo CD", Plan: "Application", App: "source", Package: "repository",
		Dump:    "`analyzerd collect DIR`",
		Restore: "from the repository",
		Report:  "Report it to Argo CD's maintainers, with the evidence from `analyzerd replay --output markdown`.",
		Itself:  ", although this Application still lists it",
		Deletes: "Argo CD prunes what an Application ceases to list, whoever else uses it: give each Application its own name for the object.",
		Edits:   "Argo CD made the edit, and will again for as long as the repository says so: correct it there.",
	},
	Agents: map[string]string{"argocd-application-controller": "Argo CD", "argocd-controller": "Argo CD"},
	Kinds:  []event.Kind{event.Application},
	Heal:   heal, Undo: undo, Block: block,
}

func heal(r *release.Release) installer.Step {
	step := installer.Step{Command: "argocd app sync -- " + plain.Word(r.Name.String())}
	switch {
	case r.Says.Suspended:
		step.Advice = "Take the annotation argocd.argoproj.io/skip-reconcile off the Application, and sync it with the command below. Ask first why it was put there."
	case r.Says.Heals:
		step.Advice = "Check that Argo CD's application controller runs: it is set to heal this Application, and has not. Then sync it with the command below."
	default:
		step.Advice = "Sync the Application with the command below. With `syncPolicy.automated.selfHeal` Argo CD would put lost objects back by itself."
	}
	return step
}

func undo(_ *release.Release, revision string) installer.Step {
	return installer.Step{Advice: "Until then, revert the repository to " + revision + " and sync: Argo CD would undo a change to the role itself."}
}

func block(_ *release.Release, failure *event.Condition, b *installer.Block) {
	switch failure.Reason {
	case "ComparisonError", "InvalidSpecError":
		// A repository that does not answer for a moment gives the first.
		if b.Cause = verdict.Unresolved; failure.Reason == "ComparisonError" {
			b.Passing, b.Patience = true, tolerance.Lingering
		}
		b.Advice = "Correct the Application's source, project or destination, as Argo CD's message says. It then goes on by itself."
	default:
		b.Final, b.Advice = true, "Remove the cause that Argo CD names, and sync again: it does not retry a revision whose sync has failed."
	}
}
