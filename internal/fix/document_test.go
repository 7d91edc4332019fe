package fix

import (
	"encoding/json"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"analyzerd/internal/event"
)

// document has the fields of roles and of bindings.
type document struct {
	rbacv1.ClusterRole
	RoleRef  *rbacv1.RoleRef  `json:"roleRef"`
	Subjects []rbacv1.Subject `json:"subjects"`
}

func FuzzKubectlReadsWhatWasWritten(f *testing.F) {
	for _, text := range []string{"a", "*", "On", "null", "~", "1e3", "0x1f", "2026-01-01", "a:", "a: b", "a #b", "x\n---\ny", "\u0085\ufeff\x7f", "CN=A B,O=c", "<<", `"'\`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		if text == "" || len(text) > 100 || text == "<<" {
			text = "a" // A name is not empty, and a label's key is short.
		}
		texts, labels := []string{"", text}, map[string]string{text: text, "empty": ""}
		var role, aggregated, binding document
		role.Rules = []rbacv1.PolicyRule{{APIGroups: texts, Resources: texts, ResourceNames: texts, Verbs: texts}, {NonResourceURLs: texts}}
		aggregated.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{
			{}, {MatchLabels: labels, MatchExpressions: []metav1.LabelSelectorRequirement{{Key: text, Operator: "In", Values: texts}}},
		}}
		binding.RoleRef = &rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: text}
		binding.Subjects = []rbacv1.Subject{{APIGroup: text, Kind: text, Name: text, Namespace: text}}
		for kind, want := range map[event.Kind]document{event.Role: role, event.ClusterRole: aggregated, event.RoleBinding: binding} {
			want.Kind, want.APIVersion, want.Name, want.Namespace, want.Labels = string(kind), rbacv1.SchemeGroupVersion.String(), text, text, labels
			o := event.Object{Ref: event.Ref{Kind: kind, Namespace: text, Name: text}, Labels: labels, Rules: want.Rules, Subjects: want.Subjects}
			if o.RoleRef = (event.Ref{Kind: event.Role, Name: text}); want.AggregationRule != nil {
				o.Aggregates = want.AggregationRule.ClusterRoleSelectors
			}
			var got document
			data, err := yaml.YAMLToJSONStrict([]byte(documentOf(o)))
			if err != nil || json.Unmarshal(data, &got) != nil || !equality.Semantic.DeepEqual(got, want) {
				t.Errorf("%v: read %+v from\n%s", err, got, documentOf(o))
			}
		}
	})
}
