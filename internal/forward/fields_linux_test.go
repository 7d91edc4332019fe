package forward

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

func TestRequestsArriveWholeAndOnlyFromTheNodesOwnCluster(t *testing.T) {
	role := event.RefTo(event.ClusterRole, "", "r")
	read := &event.Request{
		Grant: &event.Grant{Binding: event.RefTo(event.ClusterRoleBinding, "", "b"), Role: role, Group: "g"},
		Object: &event.Object{
			Ref: role, Written: 1, Owners: []event.Ref{event.RefIn("example.test", "Widget", "", "w")},
			Plan: &event.Plan{Steps: []event.Step{{Group: "example.test", Kind: event.Role, Name: "s"}}},
		},
	}
	start := &event.Request{User: event.APIServerUser, Code: 200, Permission: event.Permission{Verb: "list", Group: event.RBACGroup, Resource: "roles"}}

	f, err := New(Options{Files: script{}, MaxMessageBytes: 1 << 20, Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	err = (&sink{forwarder: f}).Deliver(t.Context(), feed.Delivery{Events: []event.Event{
		{Node: "/var/log/kube-apiserver", Request: start},
		{Cluster: "hosted:guest", Node: "kube-apiserver-1", Request: start},
		{Node: "/var/log/oauth-apiserver", Request: read},
	}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := record.Decode(must(json.Marshal(record.Record[json.RawMessage]{Version: 1, Cluster: "c", Node: "n", Sequence: 1, Spans: f.outbox.open.spans})))
	if err != nil {
		t.Fatal(err)
	}
	want := []event.Event{{Cluster: "c", Node: "n", Request: start}, {Cluster: "c", Node: "n/oauth-apiserver", Request: read}}
	if diff := cmp.Diff(want, got.Spans[0].Events); diff != "" {
		t.Error(diff)
	}
}
