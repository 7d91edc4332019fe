package object

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// This file holds what the readers of Helm's, OLM v1's, Flux's and Argo CD's documents share.

// releaseEvidence is what they read of YAML, besides all other evidence.
var releaseEvidence = evidence.with(shape{
	"type": nil, "data": nil, "metadata": {"generation": nil, "annotations": {skipReconcile: nil, bundleLabel: nil}},
	"spec": {
		"values": nil, "suspend": nil, "kubeConfig": nil, "releaseName": nil, "targetNamespace": nil, "driftDetection": {"mode": nil},
		"destination": nil, "syncPolicy": {"automated": nil}, "namespace": nil, "serviceAccount": nil, "lifecycleState": nil, "revision": nil,
		"phases": {"objects": {"ref": nil, "object": {
			"apiVersion": nil, "kind": nil, "metadata": {"name": nil, "namespace": nil}, "rules": nil, "aggregationRule": nil, "subjects": nil, "roleRef": nil,
		}}},
	},
	"status": {
		"observedGeneration": nil, "conditions": nil, "inventory": nil, "lastAppliedRevision": nil, "lastAttemptedRevision": nil, "install": nil,
		"history": {
			"firstReconciled": nil, "lastReconciled": nil, "lastReconciledStatus": nil, "metadata": nil, "name": nil, "namespace": nil,
			"revision": nil, "revisions": nil, "deployStartedAt": nil, "deployedAt": nil,
		},
		"resources": argoResource, "reconciledAt": nil, "sync": {"status": nil, "revision": nil, "revisions": nil},
		"operationState": {"phase": nil, "message": nil, "finishedAt": nil, "syncResult": {"resources": argoResource}},
	},
})

// releaseSigns tell the YAML of such a document from the rest, of which far less is read.
var releaseSigns = []string{"owner: helm", "owner: operator-controller", "olm.operatorframework.io/", ".toolkit.fluxcd.io/v", "argoproj.io/v"}

// scalar is a string, number or flag. YAML comes with each as a string.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(s))
	} else if string(text) != "null" {
		*s = scalar(text)
	}
	return nil
}

func (s scalar) holds() bool { return strings.EqualFold(string(s), "true") }

func (s scalar) number() int {
	n, _ := strconv.Atoi(string(s)) // What is no number counts as none.
	return n
}

func (s scalar) time() event.Time {
	if t, err := time.Parse(time.RFC3339, string(s)); err == nil && event.At(t).Known() {
		return event.At(t)
	}
	return 0
}

// name bounds what is kept as a name or a revision.
func (s scalar) name() string {
	return strings.ToValidUTF8(string(s[:min(len(s), jscan.MaxString)]), "")
}

// revision shortens a commit's hash, as Git does.
func (s scalar) revision() string { return longHash.ReplaceAllString(s.name(), "$1") }

var (
	longHash    = regexp.MustCompile(`([0-9a-f]{8})[0-9a-f]{32,}`)
	refusedUser = regexp.MustCompile(`[Uu]ser "(system:serviceaccount:[\w.:-]{1,320})"`)
)

type releaseMeta struct {
	Generation          scalar
	Labels, Annotations map[string]scalar
}

type releaseCondition struct {
	Type, Status, Reason, Message, LastTransitionTime, ObservedGeneration scalar
}

type releaseConditions []releaseCondition

// get returns the condition of a type, or an empty one.
func (all releaseConditions) get(conditionType scalar) releaseCondition {
	if i := slices.IndexFunc(all, func(c releaseCondition) bool { return c.Type == conditionType }); i >= 0 {
		return all[i]
	}
	return releaseCondition{}
}

func fail(r *event.Release, c releaseCondition, values ...string) {
	r.Failure = &event.Condition{Reason: quotable([]byte(c.Reason)), Message: quotable([]byte(withoutValues(string(c.Message), values))), Since: c.LastTransitionTime.time()}
	if found := refusedUser.FindStringSubmatch(string(c.Message)); found != nil {
		r.Refused = found[1]
	}
}

// addPart keeps an object of a followed kind. Nothing shows what becomes of the others.
func addPart(r *event.Release, group string, kind event.Kind, namespace, name string, part event.Part) {
	info, known := kind.Info()
	if known && info.Group == group && name != "" && len(namespace+name) <= jscan.MaxString && (namespace != "" || !info.Namespaced) && len(r.Parts) < maxEntries {
		part.Ref = info.Ref(namespace, name)
		r.Parts = append(r.Parts, part)
	}
}

func addObject(r *event.Release, o *event.Object, says string) {
	part := event.Part{Says: says}
	if o.Kind.IsRBAC() {
		part.Body = &event.Object{Ref: o.Ref, Rules: o.Rules, Aggregates: o.Aggregates, Subjects: o.Subjects, RoleRef: o.RoleRef}
	}
	info, _ := o.Kind.Info()
	addPart(r, info.Group, o.Kind, o.Namespace, o.Name, part)
}

// readRelease fills in the Release of an object of one of the ReleaseKinds.
func readRelease(o *event.Object, text []byte) error {
	o.Release = &event.Release{}
	switch o.Kind {
	case event.Kustomization:
		return readAs(o, text, kustomization)
	case event.HelmRelease:
		return readAs(o, text, helmRelease)
	case event.Application:
		return readAs(o, text, application)
	case event.Extension:
		return readAs(o, text, extension)
	default:
		return readAs(o, text, extensionRevision)
	}
}

func readAs[Document any](o *event.Object, text []byte, read func(*event.Object, *Document)) error {
	var document Document
	if json.Unmarshal(text, &document) != nil {
		return errMalformed
	}
	read(o, &document)
	return nil
}

// The annotations by which Helm and Argo CD mark what they make.
const (
	helmName      = "meta.helm.sh/release-name"
	helmNamespace = "meta.helm.sh/release-namespace"
	argoTracking  = "argocd.argoproj.io/tracking-id"
)

func (d *decoder) markIn(o *event.Object) {
	var helm event.Mark
	for key := range d.scan.Fields() {
		switch string(key) {
		case helmName:
			helm.Installer, helm.Name = event.Helm, scalar(d.scan.Text()).name()
		case helmNamespace:
			helm.Namespace = scalar(d.scan.Text()).name()
		case argoTracking:
			// An Application outside Argo CD's own namespace is written NAMESPACE_NAME.
			app, _, _ := strings.Cut(scalar(d.scan.Text()).name(), ":")
			o.Mark = &event.Mark{Installer: event.ArgoCD, Name: app[strings.Index(app, "_")+1:]}
		}
	}
	if helm.Name != "" {
		o.Mark = cmp.Or(o.Mark, new(helm))
	}
}

// markByLabels comes after the annotations. OLM v1 applies through Helm, whose marks then say less than its own.
func markByLabels(o *event.Object) {
	if name := o.Labels[extensionLabel]; name != "" {
		o.Mark = &event.Mark{Installer: event.OLMv1, Name: name}
	} else if name := o.Labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		o.Mark = &event.Mark{Installer: event.Flux, Namespace: o.Labels["kustomize.toolkit.fluxcd.io/namespace"], Name: name}
	}
}
