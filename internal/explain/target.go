package explain

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"analyzerd/internal/event"
)

// shortNames holds kubectl's short names, and a few that people expect.
var shortNames = map[string]event.Kind{
	"sa": event.ServiceAccount, "ip": event.InstallPlan, "plan": event.InstallPlan, "csv": event.CSV, "csvs": event.CSV,
	"sub": event.Subscription, "subs": event.Subscription, "crd": event.CRD, "crds": event.CRD,
	"crb": event.ClusterRoleBinding, "rb": event.RoleBinding, "deploy": event.Deployment, "ns": event.Namespace,
	"cm": "ConfigMap", "svc": "Service", "netpol": "NetworkPolicy", "pdb": "PodDisruptionBudget", "pc": "PriorityClass",
	"vpa": "VerticalPodAutoscaler", "pmon": "PodMonitor", "promrule": "PrometheusRule", "smon": "ServiceMonitor",
}

// Target is what a user asks about.
type Target struct {
	// text may be a finding's id or subject.
	text string
	// kind is set if the text starts with one.
	kind event.Kind
	// objects lists what else it may mean. An empty namespace matches any.
	objects []event.Ref
}

// ParseTarget reads a finding's id, a user's name, KIND/[NAMESPACE/]NAME, or the [NAMESPACE/]NAME of a plan or an account.
func ParseTarget(text string) (Target, error) {
	t := Target{text: strings.TrimSpace(text)}
	if t.text == "" {
		return t, errors.New("the target is empty")
	}
	if account, ok := event.AccountOf(t.text); ok {
		t.objects = []event.Ref{account}
		return t, nil
	}
	// Reports write "Role widgets/leader-election".
	parts := strings.Split(strings.Replace(t.text, " ", "/", 1), "/")
	name := parts[len(parts)-1]
	kind, isKind := KindNamed(parts[0])
	t.kind = kind
	switch {
	case name == "":
		return t, fmt.Errorf("the target %q lacks a name", text)
	case isKind && len(parts) == 3:
		t.objects = []event.Ref{event.RefTo(kind, parts[1], name)}
	case len(parts) <= 2:
		namespace := strings.Join(parts[:len(parts)-1], "")
		t.objects = []event.Ref{{Kind: event.InstallPlan, Namespace: namespace, Name: name}, {Kind: event.ServiceAccount, Namespace: namespace, Name: name}}
		if isKind && namespace != "" {
			t.objects = append(t.objects, event.Ref{Kind: kind, Name: name})
		}
	}
	return t, nil
}

// KindNamed takes a kind as kubectl does: in any case, plural or short, with or without its group.
func KindNamed(word string) (event.Kind, bool) {
	word, group, _ := strings.Cut(strings.ToLower(word), ".")
	for _, info := range event.Kinds() {
		named := word == info.Resource || strings.EqualFold(word, string(info.Kind)) || shortNames[word] == info.Kind
		if named && cmp.Or(group, info.Group) == info.Group {
			return info.Kind, true
		}
	}
	return "", false
}

func (t Target) means(object event.Ref) bool {
	for _, ref := range t.objects {
		if ref.Kind == object.Kind && ref.Name == object.Name && cmp.Or(ref.Namespace, object.Namespace) == object.Namespace {
			return true
		}
	}
	return false
}
