package replay

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/event"
	"analyzerd/internal/plain"
)

// denialLine is a line of `denials --output json`. Its names are a promise to users.
type denialLine struct {
	Time  time.Time     `json:"time,omitzero"`
	Cause event.Refusal `json:"cause"`
	User  string        `json:"user,omitempty"`
	event.Permission
	Name    string              `json:"name,omitempty"`
	Lacking []rbacv1.PolicyRule `json:"lacking,omitempty"`
	Cluster string              `json:"cluster,omitempty"`
	Pod     string              `json:"pod,omitempty"`
	Source  string              `json:"source"`
	AuditID string              `json:"auditID,omitempty"`
}

// DenialList prints the refusals among events as they come.
type DenialList struct {
	out    *bufio.Writer
	asJSON bool

	printed    int64
	unreadable brokenRecords
}

// NewDenialList prints to w, as text or as one JSON object a line.
func NewDenialList(w io.Writer, asJSON bool) *DenialList {
	return &DenialList{out: bufio.NewWriterSize(w, 64<<10), asJSON: asJSON}
}

// Print writes a line for each denial among events.
func (l *DenialList) Print(events []event.Event) error {
	for i := range events {
		var err error
		switch e := &events[i]; {
		case e.Request != nil && e.Request.Denial != nil:
			line := lineOf(e, e.Request.Denial)
			line.AuditID = e.Request.AuditID.String()
			err = l.print(line)
		case e.Logged != nil && e.Logged.Cause != event.Unauthorized:
			line := lineOf(e, &e.Logged.Denial)
			line.Pod = e.Logged.Pod.String()
			err = l.print(line)
		case e.Hole != nil:
			l.unreadable.add(e)
		}
		if err != nil {
			return err
		}
	}
	return l.out.Flush()
}

func lineOf(e *event.Event, d *event.Denial) *denialLine {
	return &denialLine{
		Time: e.Time.UTC(), Cause: d.Cause, User: d.User, Permission: d.Permission, Name: d.Name,
		Lacking: d.Lacking, Cluster: e.Cluster, Source: e.Place.String(),
	}
}

func (l *DenialList) print(line *denialLine) error {
	l.printed++
	if !l.asJSON {
		_, err := l.out.WriteString(plain.Line(line.text()) + "\n")
		return err
	}
	text, err := json.Marshal(line)
	if err == nil {
		_, err = l.out.Write(append(plain.AppendJSON(l.out.AvailableBuffer(), text), '\n'))
	}
	return err
}

// text reads like "2026-03-04T10:00:00Z  rbac  widgets/operator  list secrets in widgets  audit.log:12".
func (d *denialLine) text() string {
	when, who := "-", cmp.Or(event.ShortUser(d.User), "-")
	if !d.Time.IsZero() {
		when = d.Time.Format(time.RFC3339)
	}
	if d.User == "" && d.Pod != "" {
		who = "pod " + d.Pod
	}
	what := strings.TrimSpace(d.Verb + " " + d.Target())
	if d.Name != "" {
		what += ` "` + d.Name + `"`
	}
	if d.Namespace != "" {
		what += " in " + d.Namespace
	}
	return fmt.Sprintf("%-20s  %-4s  %s  %s  %s", when, d.Cause, who, what, d.Source)
}

// Remarks says what the list alone would not: that it is empty, and why it may be incomplete.
func (l *DenialList) Remarks(summary *Summary) []string {
	var remarks []string
	// A file that gave nothing else has been named, with this very count, among the warnings.
	if remark := l.unreadable.String(); l.unreadable.count > 0 && !slices.ContainsFunc(summary.unused, func(line string) bool { return strings.HasSuffix(line, remark) }) {
		remarks = append(remarks, remark)
	}
	switch bare := summary.bareRefusals(); {
	case bare != "":
		remarks = append(remarks, bare)
	case l.printed > 0:
	case summary.Records > 0:
		remarks = append(remarks, fmt.Sprintf("no refusal found; records read: %d", summary.Records))
	default:
		remarks = append(remarks, "no audit event or pod log line was understood, so the empty list shows nothing")
	}
	return remarks
}
