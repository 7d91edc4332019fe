package object

import (
	"bytes"
	"strings"

	"analyzerd/internal/event"
)

// copiedLabel marks the copy of a CSV in a target namespace. Old copies have only their status.reason.
const copiedLabel = "olm.copiedFrom"

// targetsAnnotation lists the namespaces that a CSV's OperatorGroup selects.
const targetsAnnotation = "olm.targetNamespaces"

func (d *decoder) olmSpec(o *event.Object) {
	switch {
	case o.Plan != nil:
		d.planSpec(o.Plan)
	case o.Subscribed != nil:
		d.subscriptionSpec(o.Subscribed)
	case o.Operator != nil && !o.Operator.Copied:
		d.operatorSpec(o.Operator)
	}
}

func (d *decoder) olmStatus(o *event.Object) {
	switch {
	case o.Plan != nil:
		d.planStatus(o.Plan)
	case o.Subscribed != nil:
		d.subscriptionStatus(o.Subscribed)
	case o.Operator != nil && !o.Operator.Copied:
		d.operatorStatus(o.Operator)
	}
}

func (d *decoder) planStatus(plan *event.Plan) {
	for key := range d.fields() {
		switch string(key) {
		case "phase":
			plan.Phase = d.text()
		case "startTime":
			plan.Started = d.time()
		case "plan":
			plan.Steps = listOf(d, (*decoder).step)
		case "conditions":
			d.planConditions(plan)
		case "message":
			plan.Message = d.message()
		case "bundleLookups":
			for range d.items() {
				d.bundleLookup(plan)
			}
		}
	}
}

func (d *decoder) bundleLookup(plan *event.Plan) {
	var csv, replaces string
	for key := range d.fields() {
		switch string(key) {
		case "identifier":
			csv = d.text()
		case "replaces":
			replaces = d.text()
		}
	}
	if csv != "" && replaces != "" && d.admit() {
		if plan.Replaces == nil {
			plan.Replaces = map[string]string{}
		}
		plan.Replaces[csv] = replaces
	}
}

func (d *decoder) step() (step event.Step, complete bool) {
	for key := range d.fields() {
		switch string(key) {
		case "resolving":
			step.CSV = d.text()
		case "status":
			step.Status = d.text()
		case "resource":
			resource := d.reference()
			step.Group, step.Kind, step.Name = resource.Group, resource.Kind, resource.Name
		}
	}
	if step.Kind == "BundleSecret" {
		step.Group, step.Kind = "", event.Secret
	}
	return step, step.Kind != "" && step.Name != ""
}

func (d *decoder) operatorTargets(operator *event.Operator) {
	for key := range d.scan.Fields() {
		if string(key) != targetsAnnotation {
			continue
		}
		for namespace := range bytes.SplitSeq(d.scan.Text(), []byte(",")) {
			if d.admit() {
				operator.Targets = append(operator.Targets, d.strings.Of(namespace))
			}
		}
	}
}

func (d *decoder) operatorSpec(operator *event.Operator) {
	for key := range d.fields() {
		switch string(key) {
		case "replaces":
			operator.Replaces = d.text()
		case "install":
			for key := range d.fields() {
				if string(key) == "spec" {
					operator.Asks = d.asks()
				}
			}
		case "customresourcedefinitions":
			for key := range d.fields() {
				if string(key) == "owned" {
					operator.Owned = d.ownedTypes()
				}
			}
		}
	}
}

func (d *decoder) asks() []event.Ask {
	var cluster, namespaced []event.Ask
	for key := range d.fields() {
		switch string(key) {
		case "clusterPermissions":
			cluster = listOf(d, (*decoder).ask)
		case "permissions":
			namespaced = listOf(d, (*decoder).ask)
		}
	}
	for i := range cluster {
		cluster[i].Cluster = true
	}
	return append(cluster, namespaced...)
}

func (d *decoder) ask() (ask event.Ask, _ bool) {
	for key := range d.fields() {
		switch string(key) {
		case "serviceAccountName":
			ask.Account = d.text()
		case "rules":
			ask.Rules = d.ruleList()
		}
	}
	return ask, true
}

// ownedTypes lists each CRD once, though a CSV has an entry for each of its versions.
func (d *decoder) ownedTypes() []event.OwnerType {
	seen := map[string]bool{}
	return listOf(d, func(d *decoder) (event.OwnerType, bool) {
		crd, _ := d.subject()
		resource, group, _ := strings.Cut(crd.Name, ".")
		if seen[crd.Name] || d.err != nil {
			return event.OwnerType{}, false
		}
		seen[crd.Name] = true
		return event.OwnerType{Group: group, Kind: crd.Kind, Resource: resource}, true
	})
}

func (d *decoder) operatorStatus(operator *event.Operator) {
	var why stated
	for key := range d.fields() {
		switch string(key) {
		case "phase":
			operator.Phase = d.text()
		case "reason":
			why.Reason = d.word()
			operator.Copied = why.Reason == "Copied"
		case "message":
			why.message = d.scan.Text()
		case "lastTransitionTime":
			why.Since = d.time()
		case "conditions":
			operator.Setback = d.lastFailure()
		case "lastUpdateTime":
			operator.Updated = d.time()
		case "requirementStatus":
			operator.Unmet = listOf(d, (*decoder).requirement)
		}
	}
	if operator.Phase == "Pending" || operator.Phase == "Failed" {
		operator.Why = why.kept()
	}
}

func (d *decoder) requirement() (unmet event.Unmet, isUnmet bool) {
	var message []byte
	for key := range d.fields() {
		switch string(key) {
		case "kind":
			unmet.Kind = event.Kind(d.text())
		case "name":
			unmet.Name = d.text()
		case "status":
			unmet.Status = d.word()
			isUnmet, unmet.Absent = unmet.Status != "" && unmet.Status != "Present", unmet.Status == "NotPresent"
		case "message":
			message = d.scan.Text()
			unmet.OtherOwner = bytes.HasPrefix(message, []byte("Service account is owned by another"))
		case "dependents":
			for range d.items() {
				d.dependent(&unmet)
			}
		}
	}
	if isUnmet {
		unmet.Message = quotable(message)
	}
	return unmet, isUnmet
}

// dependent reads the status of one rule, whose message is "SCOPE rule:JSON".
func (d *decoder) dependent(unmet *event.Unmet) {
	var message []byte
	unsatisfied := false
	for key := range d.fields() {
		switch string(key) {
		case "status":
			unsatisfied = d.is("NotSatisfied")
		case "message":
			message = d.scan.Text()
		}
	}
	if unsatisfied {
		unmet.ClusterRules = unmet.ClusterRules || bytes.HasPrefix(message, []byte("cluster rule:"))
		unmet.NamespacedRules = unmet.NamespacedRules || bytes.HasPrefix(message, []byte("namespaced rule:"))
	}
}
