package controlplane

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
)

// OLM makes the writes of OLM's two processes, in the order that the recordings show.
type OLM struct{ catalog, olm, admin *Client }

// InstallOLM adds OLM's kinds and its account.
func (c *Cluster) InstallOLM(t harness.T) OLM {
	t.Helper()
	for _, kind := range []event.Kind{event.Subscription, event.InstallPlan, event.CSV, event.OperatorGroup} {
		info, _ := kind.Info()
		c.Admin.DefineKind(t, info, "v1alpha1")
	}
	account := event.RefTo(event.ServiceAccount, "olm", "olm-operator-serviceaccount")
	c.Admin.Create(t, event.RefTo(event.Namespace, "", account.Namespace), "", "")
	c.Admin.Create(t, account, "", "")
	c.Admin.Create(t, event.RefTo(event.ClusterRoleBinding, "", "olm"), "", Binds(account, event.RefTo(event.ClusterRole, "", "cluster-admin")))
	return OLM{c.Account(t, account.Namespace, account.Name, "catalog"), c.Account(t, account.Namespace, account.Name, "olm"), c.Admin}
}

// Binds is the body of a binding.
func Binds(account, role event.Ref) string {
	return fmt.Sprintf("subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]\nroleRef: {apiGroup: %s, kind: %s, name: %s}",
		account.Namespace, account.Name, event.RBACGroup, role.Kind, role.Name)
}

func ownedBy(owner event.Ref, uid string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion(owner.Kind), owner.Kind, owner.Name, uid)
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

// Install subscribes to an operator and runs its plan. The steps of the kinds
// in skipped are marked Created like all others, but their objects are never made.
func (m OLM) Install(t harness.T, o Operator, skipped ...event.Kind) {
	t.Helper()
	m.Subscribe(t, o)
	m.RunPlan(t, o, func(kind event.Kind) bool { return !slices.Contains(skipped, kind) })
}

// Subscribe makes an operator's Subscription and, the first time, its namespace.
func (m OLM) Subscribe(t harness.T, o Operator) {
	t.Helper()
	if o.Reinstalls == 0 {
		m.admin.Create(t, event.RefTo(event.Namespace, "", o.Namespace), "", "")
		m.admin.Create(t, event.RefTo(event.OperatorGroup, o.Namespace, "only"), "", "")
	}
	m.admin.Create(t, o.Ref(event.Subscription), "", "spec: {channel: stable}")
}

// RunPlan makes a plan and carries it out. It calls perform before each step but
// the CSV's, and makes the step's object only if that returns true.
func (m OLM) RunPlan(t harness.T, o Operator, perform func(event.Kind) bool) {
	t.Helper()
	subscription, plan, csv := o.Ref(event.Subscription), o.Ref(event.InstallPlan), o.Ref(event.CSV)
	var subscribed metav1.PartialObjectMetadata
	harness.Check(t, json.Unmarshal(m.catalog.Do(t, http.MethodGet, Path(subscription), nil), &subscribed))
	m.catalog.Create(t, plan, ownedBy(subscription, string(subscribed.UID)), "spec: {approved: true, clusterServiceVersionNames: ["+csv.Name+"]}")
	m.catalog.Do(t, http.MethodPatch, Path(plan)+"/status", o.planStatus("Installing", "", nil))

	started := now()
	owner := ownedBy(csv, string(m.catalog.Create(t, csv, "finalizers: [operators.coreos.com/csv-cleanup]", o.csvSpec()).UID))
	outcomes, status := map[int]string{}, "phase: Succeeded"
	for i, kind := range o.Steps() {
		switch {
		case kind == event.CSV:
			outcomes[i] = "Created"
		case perform(kind):
			outcomes[i] = m.ensure(t, o, kind, owner)
		default:
			outcomes[i], status = "Created", "phase: Pending"
		}
	}
	installed := fmt.Sprintf("startTime: %q\n  conditions: [{type: Installed, status: \"True\", lastTransitionTime: %q}]", started, now())
	m.catalog.Do(t, http.MethodPatch, Path(plan)+"/status", o.planStatus("Complete", installed, outcomes))
	if o.ShipsAccount && o.Upgrades > 0 {
		status = fmt.Sprintf("phase: Pending, requirementStatus: [{kind: ServiceAccount, name: %s, status: PresentNotSatisfied, "+
			"message: Service account is owned by another ClusterServiceVersion}]", o.Ref(event.ServiceAccount).Name)
	}
	m.olm.Do(t, http.MethodPatch, Path(csv)+"/status", fmt.Appendf(nil, "status: {%s, lastUpdateTime: %q}", status, now()))
}

// ensure makes a step's object or, if that exists, takes it over. It returns the step's status.
func (m OLM) ensure(t harness.T, o Operator, kind event.Kind, owner string) string {
	t.Helper()
	ref := o.Ref(kind)
	metadata, rest := o.Manifest(kind)
	if kind == event.CRD {
		if o.Upgrades+o.Reinstalls == 0 {
			m.catalog.DefineKind(t, o.Owns, "v1")
			return "Created"
		}
		rest = definition(o.Owns, "v1")
	}
	keepsOwner := kind == event.ServiceAccount && o.ShipsAccount && o.Upgrades > 0
	if ref.Namespace != "" && !keepsOwner {
		metadata += ", " + owner
	}
	answer, err := m.catalog.Try(http.MethodPost, path.Dir(Path(ref)), manifest(ref, metadata, rest))
	if !bytes.Contains(answer, []byte(metav1.StatusReasonAlreadyExists)) {
		harness.Check(t, err)
		return "Created"
	}
	m.catalog.Do(t, http.MethodPatch, Path(ref), []byte("metadata: {"+metadata+"}"))
	return "Present"
}

// Upgrade runs the next version's plan and, unless that hangs, removes the old version.
func (m OLM) Upgrade(t harness.T, old Operator) Operator {
	t.Helper()
	m.olm.Do(t, http.MethodPatch, Path(old.Ref(event.CSV))+"/status", []byte("status: {phase: Replacing}"))
	m.RunPlan(t, old.Upgraded(), func(event.Kind) bool { return true })
	if !old.ShipsAccount {
		m.olm.Do(t, http.MethodDelete, Path(old.Ref(event.CSV)), nil)
		m.CleanUp(t, old)
	}
	return old.Upgraded()
}

// Uninstall removes an operator as an admin does. The garbage collector takes what is namespaced.
func (m OLM) Uninstall(t harness.T, o Operator) {
	t.Helper()
	m.admin.Do(t, http.MethodDelete, Path(o.Ref(event.Subscription)), nil)
	m.admin.Do(t, http.MethodDelete, Path(o.Ref(event.CSV)), nil)
	m.CleanUp(t, o)
}

// CleanUp removes the cluster RBAC of a CSV that is being deleted, and lets that CSV go.
func (m OLM) CleanUp(t harness.T, o Operator) {
	t.Helper()
	for _, kind := range []event.Kind{event.ClusterRoleBinding, event.ClusterRole} {
		m.olm.Do(t, http.MethodDelete, Path(event.Ref{Kind: kind})+"?labelSelector="+url.QueryEscape(o.ownerLabels()), nil)
	}
	m.olm.Do(t, http.MethodPatch, Path(o.Ref(event.CSV)), []byte("metadata: {finalizers: null}"))
}
