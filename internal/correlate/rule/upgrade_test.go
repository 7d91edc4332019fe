package rule_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
)

func TestAnUpgrade(t *testing.T) {
	getPods := event.Permission{Verb: "get", Resource: "pods"}
	RunScenarios(t, []Scenario{
		{"an upgrade does not take an admin's binding", LostBy(func(s *Scene) {
			s.Install(BindingRef, RoleRef)
			s.Write(17, OLM+"|catalog", "create", NextCSVRef)
			s.Write(19, OLM+"|olm", "delete", CSVRef)
			s.Write(20, OLM+"|olm", "deletecollection", event.Ref{Kind: event.ClusterRoleBinding}).Collection = &event.Collection{
				LabelSelector: "olm.owner=cart.v1,olm.owner.kind=ClusterServiceVersion,olm.owner.namespace=shop",
			}
			s.Add(Dumped, event.Event{Sighting: &event.Sighting{Object: PlanObject(CSVRef, AccountRef)}})
		}), "open rbac-regression unknown", nil},
		{"a new CSV that asks for it in its target namespace", LogUntil(999, func(s *Scene) {
			s.Install()
			s.Allowed(ListNodes, TheGrant, 20)
			s.Write(100, OLM+"|catalog", "create", NextCSVRef).Object = &event.Object{Ref: NextCSVRef, Operator: &event.Operator{
				Replaces: CSVRef.Name, Targets: []string{"apps"}, Asks: []event.Ask{{Account: AccountRef.Name, Rules: []rbacv1.PolicyRule{getPods.Rule()}}},
			}}
			s.Denied(event.Permission{Verb: "get", Resource: "pods", Namespace: "apps"}, 105, 150)
		}), "open missing-permission never-granted", nil},
		{"an upgrade, by old OLM, without bodies", LostBy(func(s *Scene) {
			s.Write(17, OLM+"|catalog", "create", NextCSVRef)
			s.Write(19, OLM+"|olm", "delete", CSVRef)
			s.Write(20, OLM+"|olm", "delete", BindingRef)
		}), "open rbac-regression upgrade", nil},
		{"an uninstall, by old OLM, without bodies", LostBy(func(s *Scene) {
			s.Write(19, "admin", "delete", CSVRef)
			s.Write(20, OLM+"|olm", "delete", BindingRef)
		}), "", nil},
		{"a new need since an upgrade", LogUntil(999, func(s *Scene) {
			s.Install()
			s.Allowed(ListNodes, TheGrant, 20)
			s.Write(100, OLM+"|catalog", "create", NextCSVRef)
			s.Write(103, OLM+"|olm", "delete", CSVRef)
			s.Denied(getPods, 105, 150)
		}), "open rbac-regression upgrade", Advises("is a stopgap", "ClusterRole ClusterRoleBinding")},
	})
}
