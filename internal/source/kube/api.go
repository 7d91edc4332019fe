package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
)

const (
	requestTimeout = 30 * time.Second
	probeTimeout   = 5 * time.Second
	acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// api makes the few requests that analyzerd needs. It passes JSON on undecoded,
// so no typed client, scheme or cache of whole objects is involved.
type api struct{ client *rest.RESTClient }

func newAPI(config *rest.Config) (api, error) {
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	config.ContentType = runtime.ContentTypeJSON
	config.UserAgent = "analyzerd"
	config.WarningHandler = rest.NoWarnings{}
	config.QPS, config.Burst = 100, 300
	client, err := rest.UnversionedRESTClientFor(config)
	return api{client}, err
}

// resource is a kind and where this cluster serves it.
type resource struct {
	event.KindInfo
	prefix string
}

// unreadable says, as a limit of the report, why a kind cannot be read although the API answers.
type unreadable string

func (u unreadable) Error() string { return string(u) }

func notServed(info event.KindInfo) unreadable {
	return unreadable("The cluster does not serve " + qualified(info) + ", so claims about them cannot be checked against the API.")
}

func notAllowed(verb string, info event.KindInfo) unreadable {
	return unreadable(fmt.Sprintf("The account given to --kube may not %s %s, so the API shows nothing of them. Grant it that to have them checked.",
		verb, qualified(info)))
}

func qualified(info event.KindInfo) string {
	return event.Permission{Group: info.Group, Resource: info.Resource}.Target()
}

func fetch[T any](ctx context.Context, request *rest.Request) (answer T, err error) {
	result := request.Timeout(requestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return answer, err
	}
	body, _ := result.Raw()
	return answer, json.Unmarshal(body, &answer)
}

// locate finds the most preferred version that serves a kind.
func (a api) locate(ctx context.Context, info event.KindInfo) (resource, error) {
	if info.Group == "" {
		return resource{info, "/api/v1"}, nil
	}
	group, err := fetch[metav1.APIGroup](ctx, a.client.Get().AbsPath("/apis", info.Group))
	if err != nil && !apierrors.IsNotFound(err) {
		return resource{}, err
	}
	for _, version := range group.Versions {
		prefix := path.Join("/apis", version.GroupVersion)
		served, err := fetch[metav1.APIResourceList](ctx, a.client.Get().AbsPath(prefix))
		if err != nil && !apierrors.IsNotFound(err) {
			return resource{}, err
		}
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == info.Resource }) {
			return resource{info, prefix}, nil
		}
	}
	return resource{}, notServed(info)
}

// accessReview is the part of a SelfSubjectAccessReview that is used here.
type accessReview struct {
	metav1.TypeMeta
	Spec struct {
		// A permission's JSON names are those of resourceAttributes.
		Attributes event.Permission `json:"resourceAttributes"`
	} `json:"spec"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status,omitzero"`
}

// ask returns an unreadable error unless the account may do something. Asking first
// keeps analyzerd's own denials out of the audit log that it reads.
func (a api) ask(ctx context.Context, verb string, info event.KindInfo, namespace string) error {
	review := accessReview{TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}}
	review.Spec.Attributes = event.Permission{Verb: verb, Group: info.Group, Resource: info.Resource, Namespace: namespace}
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request := a.client.Post().AbsPath("/apis", review.APIVersion, "selfsubjectaccessreviews")
	review, err = fetch[accessReview](ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if err == nil && !review.Status.Allowed {
		return notAllowed(verb, info)
	}
	return err
}

// open locates a kind that the account may read in the given ways; an empty namespace means all.
func (a api) open(ctx context.Context, info event.KindInfo, namespace string, verbs ...string) (resource, error) {
	located, err := a.locate(ctx, info)
	for _, verb := range verbs {
		if err == nil {
			err = a.ask(ctx, verb, info, namespace)
		}
	}
	return located, err
}

// metadata returns an object without its body, or nil if the API server says that it does not exist.
func (a api) metadata(ctx context.Context, r resource, ref event.Ref) (json.RawMessage, error) {
	request := a.client.Get().AbsPath(r.prefix).NamespaceIfScoped(ref.Namespace, r.Namespaced).Resource(r.Resource).Name(ref.Name)
	raw, err := fetch[json.RawMessage](ctx, request.SetHeader("Accept", acceptMetadata))
	// A 404 from a proxy, or for a path that is not served, says nothing of the object.
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		if details := refusal.ErrStatus.Details; details != nil && details.Name == ref.Name {
			return nil, nil
		}
	}
	return raw, err
}

// probe fails when a quiet watch cannot be believed: the connection is dead, or the
// API server has lost etcd. In both cases the watch stays open and shows nothing.
// It also fails while an API server starts, when it refuses all that RBAC would allow.
func (a api) probe(ctx context.Context) error {
	var code int
	err := a.client.Get().AbsPath("/readyz").Timeout(probeTimeout).MaxRetries(0).Do(ctx).StatusCode(&code).Error()
	switch {
	case code == http.StatusNotFound:
		return nil // A gateway that does not pass this path on has still answered.
	case code == http.StatusForbidden || code >= http.StatusInternalServerError:
		return fmt.Errorf("the API server is not ready: /readyz answers %d", code)
	}
	return err
}
