package event

// Condition is something that an installer says in an object's status.
type Condition struct {
	Type   string `json:"type,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Message is untrusted. It is one line of bounded length, without what looks like a credential.
	Message string `json:"message,omitempty"`
	// Since is the lastTransitionTime, which some conditions lack.
	Since Time `json:"since,omitempty"`
}

// Subscribed is what a Subscription asks for and what OLM says of it.
type Subscribed struct {
	Package string `json:"package,omitempty"`
	State   string `json:"state,omitempty"`
	// Current is the CSV that it was last resolved to, and Installed the last that OLM found to exist.
	Current   string `json:"current,omitempty"`
	Installed string `json:"installed,omitempty"`
	// Plan names its newest InstallPlan.
	Plan string `json:"plan,omitempty"`
	// Updated is status.lastUpdated.
	Updated Time `json:"updated,omitempty"`
	// Conditions holds those that are true, in the status's order.
	Conditions []Condition `json:"conditions,omitempty"`
}
