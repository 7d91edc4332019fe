// Package helm knows Helm 3 and 4, run by hand or by a HelmRelease of Flux.
package helm

import (
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/installer/release"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Installer is Helm.
var Installer = &release.Installer{
	Words: installer.Terms{
		ID: event.Helm, Name: "Helm", Plan: "release", App: "chart", Package: "chart", Guarded: true,
		Dump:    "`analyzerd collect --kube.release-secrets DIR`",
		Restore: "from the chart",
		Report:  "Report it to Helm's maintainers, with the evidence from `analyzerd replay --output markdown`.",
		Itself:  ", although this release still lists it",
		Deletes: "Helm deletes what a release ceases to list, whoever else uses it: give each release its own name for the object.",
		Edits:   "Helm made the edit, and will again for as long as the chart or its values say so: correct those.",
	},
	Agents: map[string]string{"Helm": "Helm", "helm": "Helm", "helm-controller": "Flux"},
	Kinds:  []event.Kind{event.HelmRelease}, Records: true, Embedded: true,
	Heal: heal, Undo: undo, Block: block,
}

func rollback(r *release.Release, revision string) string {
	return "helm rollback " + release.In(r.Name.Namespace) + " -- " + plain.Word(r.Name.Name) + " " + plain.Word(revision)
}

func flux(verb string, owner *event.Object, flags string) string {
	return "flux " + verb + " helmrelease " + release.In(owner.Namespace) + flags + " -- " + plain.Word(owner.Name)
}

func heal(r *release.Release) installer.Step {
	switch owner := r.Owner.Object; {
	case owner != nil && owner.Release.Suspended:
		return installer.Step{
			Advice:  "Resume " + owner.String() + ", which is suspended, and have it applied anew, with the command below.",
			Command: flux("resume", owner, "") + " && " + flux("reconcile", owner, " --force"),
		}
	case owner != nil:
		step := installer.Step{Advice: "Have " + owner.String() + " applied anew, with the command below.", Command: flux("reconcile", owner, " --force")}
		if !owner.Release.Heals {
			step.Advice += " With `spec.driftDetection.mode: enabled` it would put lost objects back by itself."
		}
		return step
	case r.Says.State != event.Installed || len(r.Says.Passes) == 0:
		return installer.Step{}
	}
	return installer.Step{Advice: "Have Helm apply the present revision again, with the command below: it never does by itself.", Command: rollback(r, r.Says.Passes[0].Revision)}
}

func undo(r *release.Release, revision string) installer.Step {
	if owner := r.Owner.Object; owner != nil {
		return installer.Step{Advice: "Until then, put the earlier chart version or values back in the source of " + owner.String() + ", which would undo a rollback by hand."}
	}
	return installer.Step{Advice: "Until then, go back with the command below.", Command: rollback(r, revision)}
}

func block(r *release.Release, failure *event.Condition, b *installer.Block) {
	owner := r.Owner.Object
	if owner == nil {
		b.Final, b.Advice = true, "Remove the cause that Helm names, and run the upgrade again, or go back to a revision that `helm history` lists. Helm does not try again by itself."
		return
	}
	b.What, b.Why = "The install of "+owner.String(), (&installer.Terms{Name: "Flux"}).Quote(failure.Message)
	switch failure.Reason {
	case "DependencyNotReady": // What it depends on tells of that.
	case "ArtifactFailed", "SourceNotReady":
		b.Cause, b.Passing, b.Patience = verdict.Unresolved, true, tolerance.Lingering
		b.Advice = "Check the chart's name, version and source, with `flux get sources all --all-namespaces`. Flux then goes on by itself."
	default:
		b.Advice = "Remove the cause that Flux names, in the HelmRelease's source. If it has used up its retries, `" + flux("reconcile", owner, " --reset") + "` starts it again."
	}
}
