package object

import "analyzerd/internal/event"

// blockEvidence is what tells why an install does not go on.
var blockEvidence = shape{
	"spec": {"name": nil, "sourceNamespace": nil, "clusterServiceVersionNames": nil},
	"status": {
		"message": nil, "lastTransitionTime": nil, "lastUpdated": nil, "state": nil, "currentCSV": nil, "installedCSV": nil,
		"installPlanRef": {"name": nil}, "conditions": {"phase": nil, "reason": nil, "message": nil},
	},
}

// stated is a condition whose message has not been screened, which is slow and seldom needed.
type stated struct {
	event.Condition
	// holds is its status or, in a CSV's history, its phase.
	holds   string
	message []byte
}

func (s stated) kept() *event.Condition {
	s.Message = quotable(s.message)
	return &s.Condition
}

func (d *decoder) condition() (s stated) {
	for key := range d.fields() {
		switch string(key) {
		case "type":
			s.Type = d.word()
		case "status", "phase":
			s.holds = d.word()
		case "reason":
			s.Reason = d.word()
		case "message":
			s.message = d.scan.Text()
		case "lastTransitionTime":
			s.Since = d.time()
		}
	}
	return s
}

// word reads a name that a status gives, and drops anything else: an odd status must not cost the object.
func (d *decoder) word() string {
	const longest = 64
	text := d.scan.Text()
	for _, c := range text {
		if lower := c | ' '; lower < 'a' || lower > 'z' || len(text) > longest {
			return ""
		}
	}
	return d.strings.Of(text)
}

func (d *decoder) planSpec(plan *event.Plan) {
	for key := range d.fields() {
		if string(key) == "clusterServiceVersionNames" {
			plan.CSVs = d.texts()
		}
	}
}

func (d *decoder) planConditions(plan *event.Plan) {
	for range d.items() {
		switch s := d.condition(); {
		case s.Type == "Installed" && s.holds == "True":
			plan.Installed = max(plan.Installed, s.Since)
		case (s.Type == "Installed" || s.Type == "Resolved") && s.holds == "False":
			plan.Halt = s.kept()
		}
	}
}

// lastFailure reads a CSV's history, oldest first, for a failure that no success has followed.
func (d *decoder) lastFailure() *event.Condition {
	var last stated
	for range d.items() {
		if s := d.condition(); s.holds == "Failed" || s.holds == "Succeeded" {
			last = s
		}
	}
	if last.holds != "Failed" {
		return nil
	}
	return last.kept()
}

func (d *decoder) subscriptionSpec(sub *event.Subscribed) {
	for key := range d.fields() {
		if string(key) == "name" {
			sub.Package = d.text()
		}
	}
}

func (d *decoder) subscriptionStatus(sub *event.Subscribed) {
	const mostConditions = 16
	for key := range d.fields() {
		switch string(key) {
		case "state":
			sub.State = d.word()
		case "currentCSV":
			sub.Current = d.text()
		case "installedCSV":
			sub.Installed = d.text()
		case "installPlanRef":
			sub.Plan = d.reference().Name
		case "lastUpdated":
			sub.Updated = d.time()
		case "conditions":
			for range d.items() {
				if s := d.condition(); s.holds == "True" && len(sub.Conditions) < mostConditions {
					sub.Conditions = append(sub.Conditions, *s.kept())
				}
			}
		}
	}
}
