// Package fix writes a finding's fix: its manifest, and the advice that its rule gives. Nothing here applies one.
package fix

import (
	"fmt"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Advice is what to do about a finding.
type Advice struct {
	// Now mends it, and starts with a verb. Prevention keeps a resolved one from coming back.
	Now, Prevention string
	Command         string
}

// Adviser gives the advice that goes with a manifest.
type Adviser func(*verdict.Finding, *Manifest) Advice

// Write sets f.Fix from the finding's Repair.
func Write(f *verdict.Finding, advise Adviser) {
	if f.State == verdict.Resolved {
		f.Fix = verdict.Fix{Summary: "Nothing is needed now. " + advise(f, &Manifest{finding: f}).Prevention}
		return
	}
	m := newManifest(f)
	advice := advise(f, m)
	if f.State == verdict.Pending {
		advice.Now = "If this lasts, " + Continued(advice.Now)
	}
	if m.widened {
		advice.Now += " So many namespaces need this that the manifest grants it in all. To keep it narrower, bind its ClusterRole with a RoleBinding in each."
	}
	f.Fix = verdict.Fix{Summary: warning(m.gives) + advice.Now, Manifest: strings.Join(m.documents, "---\n"), Command: advice.Command}
}

// Continued lets advice, which starts with a verb, follow other words.
func Continued(advice string) string { return strings.ToLower(advice[:1]) + advice[1:] }

// Holder names whom a fix gives something.
func Holder(f *verdict.Finding) string {
	switch {
	case f.Subject != "":
		return event.ShortUser(f.Subject)
	case f.Pod != "":
		return "the account of pod " + f.Pod
	}
	return "the workload's account"
}

// Give is one sentence that asks for a permission, and says why there is no manifest if there is none.
func (m *Manifest) Give(what string) string {
	switch holder := Holder(m.finding); {
	case m.finding.Subject == "":
		return fmt.Sprintf("Give %s %s; the audit log would name the account, and yield a manifest.", holder, what)
	case m.Roles == "":
		return fmt.Sprintf("Give %s %s; this input does not show the exact rule and its scope, so there is no manifest.", holder, what)
	default:
		return fmt.Sprintf("Apply the %s below, once a cluster admin has reviewed it: it gives %s %s.", m.Roles, holder, what)
	}
}
