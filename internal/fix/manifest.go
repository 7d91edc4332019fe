package fix

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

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
	if o.Name == "" || o.Kind.IsBinding() && o.RoleRef.Name == "" {
		return false
	}
	m.documents, m.gives = append(m.documents, documentOf(o)), append(m.gives, o.Rules...)
	return true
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
