package event

import "slices"

// WorkloadKinds keep pods running, or start them again and again.
var WorkloadKinds = []Kind{Deployment, StatefulSet, DaemonSet, CronJob}

// IsWorkload reports whether k is one of the WorkloadKinds.
func (k Kind) IsWorkload() bool { return slices.Contains(WorkloadKinds, k) }

// Workload is what a dump shows of an object that runs pods.
type Workload struct {
	// Account is the ServiceAccount as which its pods run.
	Account string `json:"account"`
	// Stuck is since when its status says that no pod can be made, because that account is not there.
	Stuck Time `json:"stuck,omitempty"`
}
