package olm_test

import (
	"testing"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestAStaleOwner(t *testing.T) {
	upgrade := func(steps []event.Ref, owner string, unmet ...event.Unmet) func(*Scene) {
		return func(s *Scene) {
			csv := CSVObject()
			csv.Operator.Replaces, csv.Operator.Phase, csv.Operator.Updated, csv.Operator.Unmet = "cart.v0", "Pending", At(12), unmet
			s.Dump(Dumped, PlanObject(steps...), csv, &event.Object{Ref: AccountRef, OwnerCSVs: []string{owner}})
		}
	}
	otherOwner := event.Unmet{Kind: event.ServiceAccount, Name: AccountRef.Name, OtherOwner: true}
	twice := []event.Ref{CSVRef, AccountRef, AccountRef}
	RunScenarios(t, []Scenario{
		{"the step twice", upgrade(twice, "cart.v0", otherOwner), "open stale-owner duplicate-step", Advises("out of the bundle", "")},
		{"the step once", upgrade(twice[:2], "cart.v0", otherOwner), "open stale-owner unknown", Advises("Check whether the bundle", "")},
		{"the status is stale", upgrade(twice, CSVRef.Name, otherOwner), "", nil},
	})
}

func TestTheOwnerCommandQuotesNames(t *testing.T) {
	account, csv := event.Ref{Kind: event.ServiceAccount, Namespace: "shop", Name: "$(x)"}, CSVObject()
	csv.UID, csv.Operator.Replaces = `it's "u"`, "cart.v0"
	csv.Operator.Unmet = []event.Unmet{{Kind: event.ServiceAccount, Name: account.Name, OtherOwner: true}}
	csv.Operator.Phase = "Pending"
	s := &Scene{}
	s.Dump(Dumped, PlanObject(CSVRef, account), csv, &event.Object{Ref: account, OwnerCSVs: []string{"cart.v0"}})
	Equal(t, s.Judge(t).Findings[0].Fix.Command, `kubectl patch 'serviceaccount/$(x)' --namespace=shop --patch '{"metadata":{"ownerReferences":`+
		`[{"apiVersion":"operators.coreos.com/v1alpha1","kind":"ClusterServiceVersion","name":"cart.v1","uid":"it'\''s \"u\""}]}}'`)
}
