package notify

import (
	"fmt"
	"strings"

	"analyzerd/internal/plain"
)

// slackMessage is what an incoming webhook takes. Text is shown where the blocks are not, as in a phone's notification.
type slackMessage struct {
	Text     string       `json:"text"`
	Markdown bool         `json:"mrkdwn"`
	Blocks   []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     *slackText  `json:"text,omitempty"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Slack takes 50 blocks, and 3,000 characters in a section.
const mostSlackNotices, longestSlackText = 20, 3000

var (
	slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	slackLeads   = map[Event]string{Opened: "Open", Latent: "Lost, not yet refused", Resolved: "Resolved", Withdrawn: "Withdrawn", Blind: "Blind", Seeing: "Recovered"}
)

// slackMessageOf keeps log text in plain_text, where it can neither mention anyone nor make a link.
func slackMessageOf(post Post, page string) slackMessage {
	var m slackMessage
	add := func(text, link string) {
		escaped := []rune(slackEscapes.Replace(plain.Line(text)))
		text = string(escaped[:min(len(escaped), longestSlackText)])
		m.Blocks = append(m.Blocks, slackBlock{Type: "section", Text: &slackText{"plain_text", text}},
			slackBlock{Type: "context", Elements: []slackText{{"mrkdwn", "<" + slackEscapes.Replace(link) + "|Open in analyzerd>"}}})
	}
	shown := post.Notices[:min(len(post.Notices), mostSlackNotices)]
	for _, notice := range shown {
		lead := slackLeads[notice.Event]
		if notice.Cluster != "" {
			lead += " in cluster " + notice.Cluster
		}
		add(lead+": "+notice.Summary, notice.Link)
	}
	m.Text = m.Blocks[0].Text.Text
	if more := len(post.Notices) - len(shown) + post.Dropped; more > 0 {
		add(fmt.Sprintf("And %d more.", more), page)
	}
	return m
}
