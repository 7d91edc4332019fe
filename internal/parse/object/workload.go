package object

import (
	"bytes"
	"cmp"

	"analyzerd/internal/event"
)

// podTemplate is the way to the account of a workload's pods.
var podTemplate = shape{"spec": {"serviceAccountName": nil, "serviceAccount": nil}}

// workloadField reads the spec or the status of an object that runs pods.
func (d *decoder) workloadField(o *event.Object, key []byte) {
	if string(key) != "spec" && string(key) != "status" {
		return
	}
	if o.Workload = cmp.Or(o.Workload, &event.Workload{}); string(key) == "spec" {
		o.Workload.Account = cmp.Or(d.podAccount(0), "default")
		return
	}
	for key := range d.fields() {
		if string(key) == "conditions" {
			for range d.items() {
				o.Workload.Stuck = max(o.Workload.Stuck, d.stuckSince())
			}
		}
	}
}

// podAccount goes down through the templates of a spec.
func (d *decoder) podAccount(depth int) (account string) {
	const mostDepth = 4 // A CronJob has jobTemplate.spec.template.spec.
	for key := range d.fields() {
		switch string(key) {
		case "jobTemplate", "template", "spec":
			if depth < mostDepth {
				account = d.podAccount(depth + 1)
			}
		case "serviceAccountName":
			account = cmp.Or(d.text(), account)
		case "serviceAccount":
			account = cmp.Or(account, d.text())
		}
	}
	return account
}

// stuckSince reads a condition, and returns its time if it says that the pods' account is not found.
func (d *decoder) stuckSince() event.Time {
	var since event.Time
	var holds, lacksAccount bool
	for key := range d.fields() {
		switch string(key) {
		case "status":
			holds = d.is("True")
		case "message":
			text := d.scan.Text()
			lacksAccount = bytes.Contains(text, []byte("error looking up service account ")) && bytes.HasSuffix(text, []byte(" not found"))
		case "lastTransitionTime":
			since = d.time()
		}
	}
	if !holds || !lacksAccount {
		return 0
	}
	return since
}
