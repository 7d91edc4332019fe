package object

import "analyzerd/internal/event"

// kindByFields tells the kind of an object that neither states one nor is in a list that does,
// as `jq .items` and some support bundles leave it. It is empty where the fields do not tell.
func kindByFields(json []byte) event.Kind {
	d := newDecoder(json)
	var o event.Object
	var kind event.Kind
	for key := range d.fields() {
		switch string(key) {
		case "metadata":
			d.metadata(&o)
		case "rules", "aggregationRule":
			kind = event.Role
		case "roleRef":
			kind = event.RoleBinding
		case "spec":
			for key := range d.fields() {
				switch string(key) {
				case "install":
					kind = event.CSV
				case "sourceNamespace":
					kind = event.Subscription
				}
			}
		case "status":
			if d.has("plan") {
				kind = event.InstallPlan
			}
		}
	}
	// A manifest may leave its namespace out. What the API server stored is cluster-scoped if it has none.
	stored := o.UID != "" || o.Version != 0 || o.Created != 0
	switch {
	case d.close() != nil:
		return ""
	case o.Namespace != "":
		return kind
	case stored && kind == event.Role:
		return event.ClusterRole
	case stored && kind == event.RoleBinding:
		return event.ClusterRoleBinding
	}
	return ""
}

// has reports whether the next value is an object with a key.
func (d *decoder) has(wanted string) (found bool) {
	for key := range d.fields() {
		found = found || string(key) == wanted
	}
	return found
}
