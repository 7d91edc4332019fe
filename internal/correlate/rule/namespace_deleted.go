package rule

import (
	"fmt"

	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// namespaceDeleted explains a run whose RoleBinding went with its namespace, while the account lives in another.
func namespaceDeleted(d *Denial) *symptom.Symptom {
	namespace := event.Ref{Kind: event.Namespace, Name: d.Loss.Binding.Namespace}
	removal, blame := d.NamespaceLoss(namespace, d.Loss)
	if removal == nil {
		return nil
	}
	s := d.regression(verdict.NamespaceDeleted)
	s.Cause, s.Key.Object, s.Lost, s.Repair.Grant = blame.Cause(verdict.NamespaceDeleted, namespace), namespace, []event.Ref{d.Loss.Binding}, nil
	s.Cite(verdict.ActorLane, removal)
	d.citeSuspects(s, &blame)
	how := "was deleted, and this input does not show by whom"
	if culprit := blame.Culprit(); culprit != nil {
		how = "was deleted by " + d.Actor(&culprit.Change)
	}
	s.Summary = lostRight(fmt.Sprintf("its RoleBinding went with namespace %s, which %s", namespace.Name, how))
	s.Advice = func(f *verdict.Finding, _ *fix.Manifest) fix.Advice {
		return fix.Advice{
			Now: fmt.Sprintf("Take %s out of the namespaces that %s works in or, if the namespace is still wanted, make it again with its Role and RoleBinding.",
				namespace.Name, fix.Holder(f)),
			Prevention: "Before a namespace is deleted, take it out of the configuration of the workloads that use it.",
		}
	}
	return s
}
