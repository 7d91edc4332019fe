//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"analyzerd/e2e/controlplane"
	"analyzerd/e2e/harness"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// inform runs a real informer of pods as an account, until it is stopped.
func (s *stage) inform(t *testing.T, account event.Ref) (informer cache.SharedInformer, stop func()) {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig(s.AccountToken(t, account.Namespace, account.Name)))
	harness.Check(t, err)
	client, err := dynamic.NewForConfig(config)
	harness.Check(t, err)
	pods := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	informer = cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return pods.List(ctx, options)
		},
		WatchFuncWithContext: pods.Watch,
	}, &unstructured.Unstructured{}, 0)
	ctx, stop := context.WithCancel(t.Context())
	go informer.RunWithContext(ctx)
	return informer, stop
}

func TestALossIsLatentUntilTheInformerRestarts(t *testing.T) {
	t.Parallel()
	s := newStage(t, []byte(controlplane.MetadataPolicy))
	s.StartControllers()
	s.daemon = s.run(s.kubeFlag(), filepath.Dir(s.AuditLog))
	account, role, binding := event.RefTo(event.ServiceAccount, "ingress", "router"), event.RefTo(event.ClusterRole, "", "router"), event.RefTo(event.ClusterRoleBinding, "", "router")
	s.Admin.Create(t, event.RefTo(event.Namespace, "", account.Namespace), "", "")
	s.Admin.Create(t, account, "", "")
	s.Admin.Create(t, role, "", `rules: [{apiGroups: [""], resources: [pods], verbs: [list, watch]}]`)
	s.Admin.Create(t, binding, "", controlplane.Binds(account, role))
	awaitAuthorizer(t, s.Admin, "router")
	informer, stop := s.inform(t, account)
	if !cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced) {
		t.Fatal("the informer did not start")
	}
	time.Sleep(2 * time.Second)

	s.Admin.Do(t, http.MethodDelete, controlplane.Path(binding), nil)
	deleted := time.Now()
	var latent verdict.Finding
	harness.Await(t, patience, "a latent finding", func() error {
		findings := findingsIn(s.daemon.Report(t), account.Namespace)
		if len(findings) != 1 || findings[0].State != verdict.Latent || findings[0].Cause.Actor != controlplane.AdminUser {
			return fmt.Errorf("have %s", asJSON(findings))
		}
		latent = findings[0]
		return nil
	})
	// How long it takes depends on the machine, so it is told and not asserted.
	t.Logf("latent after %v, with a grace of %v", time.Since(deleted), grace)
	if n := s.daemon.Metric(t, `analyzerd_latent_findings{kind="rbac-regression"}`); n != 1 {
		t.Errorf("%v latent findings are exported", n)
	}
	for _, r := range s.requestsOf(t, event.AccountUser(account.Namespace, account.Name)) {
		if r.ResponseStatus.Code == http.StatusForbidden {
			t.Fatalf("refused already: %+v", r)
		}
	}

	stop()
	s.inform(t, account)
	awaitCorrection(t, s.daemon, latent, expected{verdict.RBACRegression, verdict.Deleted, controlplane.AdminUser})
	s.follow(t, latent.Fix)
	s.awaitResolved(t, latent, nil)
}
