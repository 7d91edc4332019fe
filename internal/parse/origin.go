package parse

import (
	"path"
	"regexp"
	"strings"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/envelope"
)

// Origin is what is known of an input before it is read. The cluster, node and pod
// that an envelope names win over it.
type Origin struct {
	Source, Cluster, Node string
	Pod                   event.Pod
	// Hosted says that the pod is a server of a hosted control plane, which Cluster then names.
	Hosted bool
	// Modified gives klog lines a year. Left zero, the time of reading does.
	Modified time.Time
	// AsOf is the time of a dump: event.AfterLogs in a replay, else its modification time.
	AsOf event.Time
}

// Options are the same for all inputs.
type Options struct {
	Subjects event.Subjects
	// Reuse lets Read overwrite a batch's Requests once emit has returned, which
	// spares the collector most of its work. What a Request points to is never reused.
	Reuse bool
	// Pasted says that a person may have copied the text: Read then finds objects in Markdown and
	// terminal sessions, and joins wrapped refusals. Its Result's Bytes and State are of no use.
	Pasted bool
}

// nodeName matches what a must-gather calls a node's audit log, rotated or not.
var nodeName = regexp.MustCompile(`^(.+)-audit(?:[-._]\d[-\dT:._]*)?\.log(?:$|[-._])`)

// OriginOf tells what a file's path says of it. Rotated files of one API server get one Node.
func OriginOf(name string) Origin {
	slashed := strings.ReplaceAll(name, `\`, "/")
	folder := path.Dir(slashed)
	w := envelope.Writer{Node: folder}
	if match := nodeName.FindStringSubmatch(path.Base(slashed)); match != nil {
		w.Node = match[1]
	}
	w.Node = envelope.ServerOn(w.Node, folder)
	w = w.In(envelope.PodOfPath(slashed))
	return Origin{Source: name, Cluster: w.Cluster, Node: w.Node, Pod: w.Pod, Hosted: w.Hosted}
}

func (o Origin) writer() *envelope.Writer {
	return &envelope.Writer{Cluster: o.Cluster, Node: o.Node, Pod: o.Pod, Hosted: o.Hosted}
}
