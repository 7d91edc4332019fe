// Package olm knows the Operator Lifecycle Manager, version 0: InstallPlans, ClusterServiceVersions and Subscriptions.
package olm

import (
	"fmt"
	"slices"
	"time"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
)

// OLM's own tolerances. Each has a test on both sides of it, in tolerance_test.go.
const (
	// lastPass is how long OLM's last pass over a plan takes. It dates the Installed condition at its start, before the creates.
	lastPass = 10 * time.Second
	// slowPass is how long a slow API server can draw that pass out.
	slowPass = 5 * time.Minute
	// finalizing is how long after cleaning up behind a CSV OLM still writes to it.
	finalizing = 2 * time.Second
	// birth is how soon OLM collects new RBAC whose CSV its cache has yet to hear of.
	birth = 10 * time.Second
	// handover is how long a new CSV may take to succeed, whereupon OLM deletes the old one.
	handover = time.Hour
	// podStart is how long the pod of an operator or a catalog may take to serve. OLM gives an operator's as long.
	podStart = 5 * time.Minute
)

// OLM's two processes share an account, so only their user agents tell them apart.
const (
	installerAgent = "catalog"
	caretakerAgent = "olm"
)

// The labels of the RBAC that OLM generates for a CSV. From 0.27 on it sees only what has the last.
const (
	ownerLabel          = "olm.owner"
	ownerKindLabel      = "olm.owner.kind"
	ownerNamespaceLabel = "olm.owner.namespace"
	managedLabel        = "olm.managed"
)

// The milestones of its documents. They are stored in checkpoints.
const (
	Complete   = "complete"
	Progressed = "progressed"
	// OtherOwner is followed by the name of an account that the CSV finds owned by another.
	OtherOwner = "other-owner/"
)

const report = "Report it to OLM's maintainers, with the evidence from `analyzerd replay --output markdown`."

var terms = installer.Terms{
	ID: "olm", Name: "OLM", Plan: "plan", App: "CSV", Package: "bundle",
	Dump:    "`kubectl get installplans,clusterserviceversions,subscriptions.operators.coreos.com,operatorgroups,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts -A -o yaml`",
	Restore: "from the operator's bundle, or reinstall the operator, as OLM does not run a finished plan again",
	Itself:  " itself, although the operator was still to be installed", Generates: true,
	Report:  report,
	Deletes: "OLM itself did that, as versions up to 0.26 (OpenShift 4.14) can when their cache lags, and may do so at the next install. " + report,
	Edits:   "OLM made the edit, and will make it again for as long as the operator's bundle says so: tell its author.",
}

// Installer is OLM.
type Installer struct{}

// Read recognises InstallPlans, CSVs and Subscriptions.
func (Installer) Read(object *event.Object) (facts.Reading, bool) {
	var reading facts.Reading
	switch {
	case object.Plan != nil:
		steps := object.Plan.Steps
		reading.Needs = append(make([]event.Ref, 0, len(steps)+3), object.Ref, event.Ref{Kind: event.Namespace, Name: object.Namespace})
		for i, step := range steps {
			if reading.Needs = append(reading.Needs, targetOf(step, object.Namespace)); i == 0 || step.CSV != steps[i-1].CSV {
				reading.Needs = append(reading.Needs, csvIn(object.Namespace, step.CSV))
			}
		}
		reading.Pass = facts.Span{First: startOf(object), Last: max(startOf(object), object.Plan.Installed).Add(slowPass)}
		if object.Plan.Phase == "Complete" {
			reading.Reached = []string{Complete}
		}
	case object.Operator != nil:
		reading.Copy = object.Operator.Copied
		for _, unmet := range object.Operator.Unmet {
			if unmet.OtherOwner {
				reading.Reached = append(reading.Reached, OtherOwner+unmet.Name)
			}
		}
		if slices.Contains([]string{"InstallReady", "Installing", "Succeeded"}, object.Operator.Phase) {
			reading.Reached = append(reading.Reached, Progressed)
		}
	case object.Subscribed != nil:
	default:
		return reading, false
	}
	return reading, true
}

// survey is OLM's reading of the facts.
type survey struct {
	*evidence.View
	plans   []*installer.Plan
	plansIn map[string][]*plan
	// keepers are the users that write the status of plans and CSVs, once they are asked for.
	keepers map[string]bool
}

// Survey puts the InstallPlans together.
func (Installer) Survey(v *evidence.View) installer.Survey {
	s := &survey{View: v, plansIn: map[string][]*plan{}}
	var plans []*plan
	for _, record := range v.Plans() {
		if record.Newest.Object.Plan != nil {
			p := s.newPlan(record)
			plans, s.plans, s.plansIn[p.Name.Namespace] = append(plans, p), append(s.plans, p.Plan), append(s.plansIn[p.Name.Namespace], p)
		}
	}
	for _, p := range plans {
		p.addClaims()
	}
	return s
}

func (s *survey) Terms() *installer.Terms  { return &terms }
func (s *survey) Plans() []*installer.Plan { return s.plans }

// hasAgent reports whether a write says that it is OLM's. Any program can say so, so this must never accuse.
func hasAgent(c *facts.Change) bool { return c.Agent == installerAgent || c.Agent == caretakerAgent }

// Wrote takes OLM's user agent, and its account: the usual one, or whichever keeps the status of plans and CSVs.
func (s *survey) Wrote(c *facts.Change) bool {
	account, isAccount := event.AccountOf(c.User)
	if !isAccount || !hasAgent(c) {
		return false
	}
	if account.Name == "olm-operator-serviceaccount" && slices.Contains([]string{"olm", "openshift-operator-lifecycle-manager", "operator-lifecycle-manager"}, account.Namespace) {
		return true
	}
	if s.keepers == nil {
		s.keepers = map[string]bool{}
		for _, life := range slices.Concat(s.LivesOf(event.InstallPlan), s.LivesOf(event.CSV)) {
			if write := life.Last(0, event.AfterLogs, facts.StatusWritten); write != nil && hasAgent(write) {
				s.keepers[write.User] = true
			}
		}
	}
	return s.keepers[c.User]
}

func (s *survey) Signature(*facts.Change) string { return terms.Name }

func (s *survey) Marked(ref event.Ref) bool {
	life := s.Life(ref)
	created, body := life.Last(0, event.AfterLogs, facts.Created), life.Newest().Object
	return created != nil && hasAgent(created) || body != nil && body.Labels[ownerLabel] != ""
}

func (s *survey) Coverage() (bool, []string) {
	seesPlans, named := len(s.plans) > 0 || s.Listing(event.InstallPlan, "") != nil, s.LivesOf(event.InstallPlan)
	if inUse := len(named)+len(s.LivesOf(event.CSV)) > 0; inUse && !seesPlans {
		return false, []string{"No InstallPlan could be read, so no claim of OLM's was checked. Add the output of " + terms.Dump + ", or use --kube."}
	}
	deleted := func(life *facts.Life) bool { return life.Last(0, event.AfterLogs, facts.Deleted) != nil }
	unread := len(slices.DeleteFunc(named, func(life *facts.Life) bool {
		namespace := life.Ref.Namespace
		return life.Ref.Name == "" || life.Look != nil || deleted(life) || len(s.plansIn[namespace]) > 0 || deleted(s.Life(event.Ref{Kind: event.Namespace, Name: namespace}))
	}))
	if unread > 0 {
		return seesPlans, []string{fmt.Sprintf("InstallPlans that the audit log names, and whose steps could not be read: %d. Add the output of `kubectl get installplans -A -o yaml`.", unread)}
	}
	return seesPlans, nil
}

func csvIn(namespace, name string) event.Ref {
	return event.Ref{Kind: event.CSV, Namespace: namespace, Name: name}
}

// operatorOf returns a CSV's newest body, or nil.
func (s *survey) operatorOf(csv event.Ref) *event.Operator {
	if body := s.Life(csv).Newest().Object; body != nil {
		return body.Operator
	}
	return nil
}
