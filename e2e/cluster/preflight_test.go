//go:build e2e

package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// grantObject is any role or binding.
type grantObject struct {
	metav1.TypeMeta
	Metadata    metav1.ObjectMeta       `json:"metadata"`
	Rules       []rbacv1.PolicyRule     `json:"rules,omitempty"`
	Aggregation *rbacv1.AggregationRule `json:"aggregationRule,omitempty"`
	RoleRef     *rbacv1.RoleRef         `json:"roleRef,omitempty"`
	Subjects    []rbacv1.Subject        `json:"subjects,omitempty"`
}

var (
	gatherer = event.RefTo(event.ClusterRole, "", "gatherer")
	gathered = map[string]string{"gathered": "yes"}
)

// grant draws the contents of an object.
func (d dice) grant(ref event.Ref) *grantObject {
	o := &grantObject{TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: string(ref.Kind)}, Metadata: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	switch {
	case ref == gatherer:
		o.Aggregation = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: gathered}}}
	case ref.Kind.IsRole():
		for range 1 + d.IntN(2) {
			rule := rbacv1.PolicyRule{Verbs: d.some("get", "list", "delete", "*"), APIGroups: []string{""}, Resources: d.some("pods", "services", "configmaps", "pods/log")}
			if d.IntN(4) == 0 {
				rule.ResourceNames = d.some("x", "y")
			}
			o.Rules = append(o.Rules, rule)
		}
		if ref.Kind == event.ClusterRole && d.IntN(2) == 0 {
			o.Metadata.Labels = gathered
		}
	default:
		o.RoleRef = &rbacv1.RoleRef{Kind: "ClusterRole", Name: d.one("r0", "r1", "r2", gatherer.Name)}
		if ref.Namespace != "" && d.IntN(2) == 0 {
			o.RoleRef = &rbacv1.RoleRef{Kind: "Role", Name: d.one("r0", "r1", "r2")}
		}
		o.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: d.one("red", "green"), Name: d.one("a", "b")}}
		if d.IntN(4) == 0 {
			o.Subjects = []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + d.one("red", "green")}}
		}
	}
	return o
}

// playground is a cluster with random RBAC, and accounts that have used all that it allows them.
type playground struct {
	*stage
	refs    []event.Ref
	objects map[event.Ref]*grantObject
	pods    map[string]*workload
	used    []rbac.Request
}

func (p *playground) set(t *testing.T, ref event.Ref, o *grantObject) {
	t.Helper()
	if p.objects[ref] != nil {
		p.Admin.Do(t, http.MethodDelete, controlplane.Path(ref), nil)
	}
	if p.objects[ref] = o; o != nil {
		p.Admin.Do(t, http.MethodPost, strings.TrimSuffix(controlplane.Path(ref), "/"+ref.Name), jsonOf(t, o))
	}
}

func jsonOf(t *testing.T, o *grantObject) []byte {
	t.Helper()
	text, err := json.Marshal(o)
	harness.Check(t, err)
	return text
}

// settle waits for the aggregation controller, and then for the authorizer.
func (p *playground) settle(t *testing.T, name string) {
	t.Helper()
	var want []rbacv1.PolicyRule
	for _, o := range p.objects {
		if o != nil && o.Metadata.Labels != nil {
			want = append(want, o.Rules...)
		}
	}
	want = append(want, anchorRule)
	if p.objects[gatherer] != nil {
		harness.Await(t, patience, "aggregation", func() error {
			if have := decode[grantObject](t, p.Admin.Do(t, http.MethodGet, controlplane.Path(gatherer), nil)).Rules; !slices.Equal(atoms(have), atoms(want)) {
				return fmt.Errorf("have %v, want %v", have, want)
			}
			return nil
		})
	}
	awaitAuthorizer(t, p.Admin, name)
}

// anchorRule is always gathered, so that a role which the controller has not yet filled is told from one that it has.
var anchorRule = rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{"example.com"}, Resources: []string{"anchors"}}

func (p *playground) refuses(r rbac.Request) bool {
	made := httpRequest(r)
	if made.route = strings.TrimSuffix(made.route+"/"+r.Subresource, "/"); r.Verb == "delete" {
		made.method = http.MethodDelete
	}
	err := p.pods[r.User].try(made)
	return err != nil && strings.Contains(err.Error(), ": 403")
}

func newPlayground(t *testing.T, d dice) *playground {
	p := &playground{stage: newStage(t, []byte(controlplane.MetadataPolicy)), refs: []event.Ref{gatherer}, objects: map[event.Ref]*grantObject{}, pods: map[string]*workload{}}
	p.StartControllers()
	createRole(t, p.Admin, rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "anchor", Labels: gathered}, Rules: []rbacv1.PolicyRule{anchorRule}})
	for _, namespace := range []string{"", "red", "green"} {
		kinds := []event.Kind{event.ClusterRole, event.ClusterRoleBinding}
		if namespace != "" {
			kinds = []event.Kind{event.Role, event.RoleBinding}
			p.Admin.Create(t, event.RefTo(event.Namespace, "", namespace), "", "")
			for _, name := range []string{"a", "b"} {
				account := event.RefTo(event.ServiceAccount, namespace, name)
				p.Admin.Create(t, account, "", "")
				p.pods[event.AccountUser(namespace, name)] = p.workload(t, account)
			}
		}
		for i := range 3 {
			p.refs = append(p.refs, event.RefTo(kinds[0], namespace, fmt.Sprint("r", i)), event.RefTo(kinds[1], namespace, fmt.Sprint("b", i)))
		}
	}
	for _, ref := range p.refs {
		p.set(t, ref, d.grant(ref))
	}
	p.settle(t, "start")
	for _, user := range slices.Sorted(maps.Keys(p.pods)) {
		for range 60 {
			r := rbac.Request{User: user, Name: d.one("x", "y", "z")}
			r.Permission = event.Permission{Verb: d.one("get", "list", "delete"), Resource: d.one("pods", "services", "configmaps"), Namespace: d.one("red", "green")}
			if r.Verb == "list" {
				r.Name, r.Namespace = "", d.one(r.Namespace, r.Namespace, "")
			} else if r.Verb == "get" && r.Resource == "pods" {
				r.Subresource = d.one("", "log")
			}
			if !p.refuses(r) {
				p.used = append(p.used, r)
			}
		}
	}
	return p
}

func TestCheckAndUsageAgreeWithTheAPIServer(t *testing.T) {
	t.Parallel()
	d := dice{rand.New(rand.NewPCG(12, 12))}
	p := newPlayground(t, d)
	evidence := t.TempDir()
	harness.WriteFile(t, filepath.Join(evidence, "audit.log"), read(t, p.AuditLog))
	harness.Output(t, harness.Isolated(p.binary, "collect", p.kubeFlag(), evidence))

	t.Run("check", func(t *testing.T) {
		const changes = 200
		harmful := 0
		for i := range changes {
			if p.tryChange(t, d, evidence, fmt.Sprint("change-", i)) {
				harmful++
			}
		}
		if t.Logf("%d requests in use; %d of %d changes take some away", len(p.used), harmful, changes); harmful < changes/5 || harmful > changes*9/10 {
			t.Error("the changes are too alike for the test to mean much")
		}
	})
	t.Run("usage", func(t *testing.T) {
		roles := harness.Output(t, harness.Isolated(p.binary, "usage", "--output=yaml", "--namespace=red,green", evidence))
		for _, ref := range p.refs {
			p.set(t, ref, nil)
		}
		if p.settle(t, "emptied"); slices.ContainsFunc(p.used, func(r rbac.Request) bool { return !p.refuses(r) }) {
			t.Fatal("something is allowed without any role")
		}
		p.Kubectl(t, roles, "apply", "-f", "-")
		p.settle(t, "cut-down")
		for _, r := range p.used {
			if p.refuses(r) {
				t.Errorf("%+v is refused, with:\n%s", r, roles)
			}
		}
	})
}

// tryChange asks check about a random change, makes it, and undoes it. It reports whether anything was refused.
func (p *playground) tryChange(t *testing.T, d dice, evidence, name string) bool {
	args, before := []string{"check", "--output=json", evidence}, map[event.Ref]*grantObject{}
	for _, i := range d.Perm(len(p.refs))[:1+d.IntN(2)] {
		ref := p.refs[i]
		flag, stated, next := "--delete=", p.objects[ref], (*grantObject)(nil)
		if d.IntN(3) > 0 {
			flag, next = "--apply=", d.grant(ref)
			stated = next
		}
		args, before[ref] = append(args, flag+harness.WriteFile(t, filepath.Join(t.TempDir(), "change.json"), jsonOf(t, stated))), p.objects[ref]
		p.set(t, ref, next)
	}
	p.settle(t, name)
	refused, predicted := map[string]bool{}, map[string]bool{}
	for _, r := range p.used {
		if p.refuses(r) {
			refused[r.User+" "+r.String()] = true
		}
	}
	var out, complaints bytes.Buffer
	cmd := harness.Isolated(p.binary, args...)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	_ = cmd.Run() // Its status is compared below.
	for _, loss := range decode[verdict.Check](t, out.Bytes()).Losses {
		for _, permission := range loss.Permissions {
			predicted[loss.Subject+" "+permission.String()] = true
		}
	}
	if status := cmd.ProcessState.ExitCode(); !maps.Equal(refused, predicted) || status != min(1, len(refused)) {
		t.Errorf("%s: status %d %s\npredicted %v\nrefused %v", name, status, &complaints, predicted, refused)
	}
	for ref, o := range before {
		p.set(t, ref, o)
	}
	return len(refused) > 0
}
