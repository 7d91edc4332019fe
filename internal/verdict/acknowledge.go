package verdict

import (
	"slices"
	"time"

	"analyzerd/internal/event"
)

// Acknowledgement silences a finding for a time, and the others of its story with it.
type Acknowledgement struct {
	// ID is the finding's. Story is its story at the time.
	ID    string `json:"id"`
	Story string `json:"story,omitempty"`
	// Changed is the time of the story's last change by then. A later one is news.
	Changed time.Time `json:"changed,omitzero"`
	// Permissions are those that a missing-permission finding lacked. Another is news.
	Permissions []event.Permission `json:"permissions,omitempty"`
	Reason      string             `json:"reason"`
	Expires     time.Time          `json:"expires"`
	// By is the user whom the web configuration authenticated, if any.
	By string `json:"by,omitempty"`
}

// AcknowledgementOf covers what a reader of the findings can know of one and its story.
func AcknowledgementOf(f *Finding, findings []Finding) Acknowledgement {
	story := Story(Where(findings, func(other *Finding) bool { return other.Story == f.Story }))
	a := Acknowledgement{ID: f.ID, Story: f.Story, Changed: story.Changed()}
	if f.Kind == MissingPermission {
		a.Permissions = f.Permissions
	}
	return a
}

// Concerns reports whether the acknowledgement was given for a finding, or for the change behind it.
func (a *Acknowledgement) Concerns(f *Finding) bool {
	return a.ID == f.ID || a.Story != "" && a.Story == f.Story && !f.Cause.Time.After(a.Changed)
}

func (a *Acknowledgement) covers(f *Finding, now time.Time) bool {
	isNew := func(p event.Permission) bool { return !slices.Contains(a.Permissions, p) }
	return a.Concerns(f) && now.Before(a.Expires) && (a.ID != f.ID || a.Permissions == nil || !slices.ContainsFunc(f.Permissions, isNew))
}

// Acknowledge silences the findings that their cluster's acknowledgements cover, unless they already are silenced.
func Acknowledge(findings []Finding, byCluster map[string][]Acknowledgement, now time.Time) {
	for i := range findings {
		f, all := &findings[i], byCluster[findings[i].Cluster]
		at := slices.IndexFunc(all, func(a Acknowledgement) bool { return a.covers(f, now) })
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
