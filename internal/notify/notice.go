package notify

import (
	"strings"
	"time"

	"analyzerd/internal/verdict"
)

// Event says what a notice tells of.
type Event string

// The events. The last two are about the daemon itself.
const (
	Opened    Event = "opened"
	Latent    Event = "latent"
	Resolved  Event = "resolved"
	Withdrawn Event = "withdrawn"
	Blind     Event = "blind"
	Seeing    Event = "seeing"
)

// Notice is one piece of news. Its JSON form is a promise to users, and is stored.
type Notice struct {
	Event Event     `json:"event"`
	Time  time.Time `json:"time"`
	// ID is that of the finding with which the story began. A story's notices share it.
	ID      string `json:"id,omitempty"`
	Summary string `json:"summary"`
	// Findings counts the story's findings. The fields that follow are those of the worst hit.
	Findings  int               `json:"findings,omitempty"`
	Kind      verdict.Kind      `json:"kind,omitempty"`
	Cause     verdict.CauseType `json:"cause,omitempty"`
	Actor     string            `json:"actor,omitempty"`
	Cluster   string            `json:"cluster,omitempty"`
	Namespace string            `json:"namespace,omitempty"`
	Subject   string            `json:"subject,omitempty"`
	Link      string            `json:"link"`
}

func (n *Notifier) noticeOf(story verdict.Story, id string) Notice {
	worst := story[0]
	return Notice{
		ID: id, Summary: cut(story.Summary()), Findings: len(story), Kind: worst.Kind, Cause: worst.Cause.Type, Actor: cut(worst.Cause.Actor),
		Cluster: worst.Cluster, Namespace: cut(worst.Namespace), Subject: cut(worst.Subject), Link: n.page + "#finding-" + worst.ID,
	}
}

// cut bounds text that a log supplied.
func cut(text string) string {
	const most = 1000
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
