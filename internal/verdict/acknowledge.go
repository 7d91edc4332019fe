package verdict

import (
	"slices"
	"time"
)

// Acknowledgement silences a finding for a time, and the others of its story with it.
type Acknowledgement struct {
	// ID is the finding's. Story is its story at the time.
	ID      string    `json:"id"`
	Story   string    `json:"story,omitempty"`
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires"`
	// By is the user whom the web configuration authenticated, if any.
	By string `json:"by,omitempty"`
}

// Covers reports whether the acknowledgement is of a finding, whatever the time.
func (a Acknowledgement) Covers(f *Finding) bool {
	return a.ID == f.ID || a.Story != "" && a.Story == f.Story
}

// Acknowledge silences the findings that their cluster's acknowledgements cover, unless they already are silenced.
func Acknowledge(findings []Finding, byCluster map[string][]Acknowledgement, now time.Time) {
	for i := range findings {
		f, all := &findings[i], byCluster[findings[i].Cluster]
		at := slices.IndexFunc(all, func(a Acknowledgement) bool { return a.Covers(f) && now.Before(a.Expires) })
		if at >= 0 && f.Silenced == nil {
			f.Silenced = &Silence{Reason: all[at].Reason, Expires: all[at].Expires, Acknowledged: true, By: all[at].By}
		}
	}
}

// AcknowledgeRequest asks for an Acknowledgement.
type AcknowledgeRequest struct {
	Reason string `json:"reason"`
	// For is a duration, such as "4h".
	For string `json:"for"`
}
