package fix

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// Manifest holds the objects that a fix asks to apply.
type Manifest struct {
	Restored []event.Ref
	// Roles names the new roles for a sentence, "Role"; it is empty if there is none.
	Roles string

	finding   *verdict.Finding
	documents []string
	gives     []rbacv1.PolicyRule
	// widened says that it gives the whole cluster what was only ever asked for in namespaces.
	widened bool
}

// document is any object of a manifest. The API's own types would print null and empty fields.
type document struct {
	APIVersion      string                  `json:"apiVersion"`
	Kind            event.Kind              `json:"kind"`
	Metadata        metadata                `json:"metadata"`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule,omitempty"`
	Rules           []rbacv1.PolicyRule     `json:"rules,omitempty"`
	RoleRef         *rbacv1.RoleRef         `json:"roleRef,omitempty"`
	Subjects        []rbacv1.Subject        `json:"subjects,omitempty"`
}

type metadata struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

func newManifest(f *verdict.Finding) *Manifest {
	m := &Manifest{finding: f, gives: slices.Clip(f.Repair.Gives)}
	// An account comes before what binds it, and a role before its binding.
	for _, kind := range []event.Kind{event.ServiceAccount, event.ClusterRole, event.ClusterRoleBinding, event.Role, event.RoleBinding} {
		for _, object := range f.Repair.Restore {
			if object.Kind == kind && m.add(object) {
				m.Restored = append(m.Restored, object.Ref)
			}
		}
	}
	if f.Subject != "" {
		m.grant(f)
	}
	return m
}

// add reports whether the object can be written as the API server would take it.
func (m *Manifest) add(o event.Object) bool {
	d := document{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: o.Kind, Metadata: metadata{o.Name, o.Namespace, o.Labels}}
	switch {
	case o.Name == "", o.Kind.IsBinding() && o.RoleRef.Name == "":
		return false
	case o.Kind == event.ServiceAccount:
		d.APIVersion = "v1"
	case o.Kind.IsBinding():
		d.RoleRef, d.Subjects = &rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: string(o.RoleRef.Kind), Name: o.RoleRef.Name}, o.Subjects
	case len(o.Aggregates) > 0:
		// The aggregation controller writes such a role's rules.
		d.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: o.Aggregates}
	default:
		d.Rules = o.Rules
	}
	text, err := d.asYAML()
	if err == nil {
		m.documents, m.gives = append(m.documents, text), append(m.gives, o.Rules...)
	}
	return err == nil
}

// written holds documents by the digest of their JSON. A daemon asks for the same ones at
// every judgement, and writing YAML would be most of its cost. New fails only for a size below 1.
var written, _ = lru.New[[sha256.Size]byte, string](8192)

func (d *document) asYAML() (string, error) {
	encoded, err := json.Marshal(d)
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(encoded)
	if text, known := written.Get(key); known {
		return text, nil
	}
	text, err := yaml.JSONToYAML(encoded)
	if err == nil {
		written.Add(key, string(text))
	}
	return string(text), err
}

// grant adds a role and a binding for each scope of the finding's grant.
func (m *Manifest) grant(f *verdict.Finding) {
	byNamespace := rulesByNamespace(f)
	m.widened = widen(byNamespace, f.Repair.WasClusterWide) && !f.Repair.WasClusterWide
	var roles []event.Ref
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		rules := Merge(byNamespace[namespace])
		if role, ok := m.bind(f.Subject, namespace, roleName(f, rules), rules); ok {
			roles = append(roles, role)
		}
	}
	if len(roles) == 1 {
		m.Roles = string(roles[0].Kind)
	} else if len(roles) > 1 {
		m.Roles = "manifest"
	}
}

// roleName differs between findings, and between the rules of one finding, so that no fix overwrites another.
func roleName(f *verdict.Finding, rules []rbacv1.PolicyRule) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q%q", f.ID, f.Subject)
	for _, r := range rules {
		fmt.Fprintf(digest, "%q", [][]string{r.Verbs, r.APIGroups, r.Resources, r.ResourceNames, r.NonResourceURLs})
	}
	return fmt.Sprintf("%s-fix-%x", shortName(f.Subject), digest.Sum(nil)[:5])
}

// Roles writes a role and a binding for each scope of a subject's rules. Their names stay the same when the rules change.
func Roles(subject string, scopes []verdict.ScopedRules) string {
	m, digest := &Manifest{}, sha256.Sum256([]byte(subject))
	for _, scope := range scopes {
		m.bind(subject, scope.Namespace, fmt.Sprintf("%s-used-%x", shortName(subject), digest[:5]), scope.Rules)
	}
	return strings.Join(m.documents, "---\n")
}

// bind adds a role and its binding, and returns the role's name unless they cannot be written.
func (m *Manifest) bind(subject, namespace, name string, rules []rbacv1.PolicyRule) (event.Ref, bool) {
	role, bindingKind := event.Ref{Kind: event.Role, Namespace: namespace, Name: name}, event.RoleBinding
	if namespace == "" {
		role.Kind, bindingKind = event.ClusterRole, event.ClusterRoleBinding
	}
	binding := event.Object{Ref: event.RefTo(bindingKind, namespace, name), RoleRef: role, Subjects: []rbacv1.Subject{rbac.SubjectOf(subject)}}
	return role, m.add(event.Object{Ref: role, Rules: rules}) && m.add(binding)
}

func shortName(subject string) string {
	if s := rbac.SubjectOf(subject); s.Kind == rbacv1.ServiceAccountKind && validation.IsDNS1123Subdomain(s.Name) == nil {
		return strings.TrimRight(s.Name[:min(len(s.Name), 40)], ".-")
	}
	return "user"
}
