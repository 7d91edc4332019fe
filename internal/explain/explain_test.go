package explain

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"analyzerd/internal/client"
	"analyzerd/internal/event"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

var (
	account = event.Ref{Kind: event.ServiceAccount, Namespace: "services", Name: "operator"}
	binding = event.Ref{Kind: event.ClusterRoleBinding, Name: "system:widgets"}
	role    = event.Ref{Kind: event.Role, Namespace: "services", Name: "leader"}
	plan    = verdict.Plan{Namespace: "services", Name: "install-1"}

	incident = verdict.Report{
		Schema: verdict.Schema,
		Findings: []verdict.Finding{
			{ID: "abc123", State: verdict.Open, Summary: "It was deleted.", Subject: event.AccountUser("services", "operator"), Plan: plan, Objects: []event.Ref{binding}},
			{ID: "def456", State: verdict.Pending, Subject: "jo"},
		},
		Claims: []verdict.Claim{{Plan: plan, Object: binding, Verdict: verdict.Missing}, {Plan: plan, Object: role, Verdict: verdict.Confirmed}},
	}
)

func historyOf(asked event.Ref) ([]verdict.History, error) {
	for _, ref := range []event.Ref{account, binding, role, planRef(plan)} {
		if ref.Kind == asked.Kind && ref.Name == asked.Name && cmp.Or(asked.Namespace, ref.Namespace) == ref.Namespace {
			return []verdict.History{{Object: ref, Events: []verdict.Evidence{{Summary: "made by \x1b[2Jsomeone"}}}}, nil
		}
	}
	return nil, nil
}

func explained(text string) (*Explanation, error) {
	target, err := ParseTarget(text)
	if err != nil {
		return nil, err
	}
	return Explain(target, &incident, historyOf)
}

func TestTargets(t *testing.T) {
	for want, targets := range map[string][]string{
		"1 1 1 It was deleted.": {"abc123"},
		"1 1 1 ClusterRoleBinding system:widgets is part of 1 open finding. A plan claims it; the verdict is missing.": {
			"clusterrolebinding/system:widgets", "ClusterRoleBindings/ignored/system:widgets", "crb/system:widgets",
			"clusterrolebinding.rbac.authorization.k8s.io/system:widgets", binding.String(),
		},
		"0 1 1 No finding concerns Role services/leader. A plan claims it; the verdict is confirmed.":        {"role/services/leader", "roles/leader", role.String()},
		"1 2 1 InstallPlan services/install-1 is part of 1 open finding. Claims: 1 missing and 1 confirmed.": {"ip/install-1", "plan/services/install-1", "services/install-1", "install-1"},
		"1 0 1 ServiceAccount services/operator is part of 1 open finding.":                                  {"sa/services/operator", "services/operator", "system:serviceaccount:services:operator"},
		"1 0 0 jo is part of 1 pending finding.":                                                             {"jo"},
	} {
		for _, target := range targets {
			e, err := explained(target)
			if err != nil {
				t.Errorf("%s: %v", target, err)
			} else if got := fmt.Sprint(len(e.Findings), len(e.Claims), len(e.History), " ", e.Summary); got != want {
				t.Errorf("%s: got %q, want %q", target, got, want)
			}
		}
	}
}

func TestUnknownTargets(t *testing.T) {
	for target, want := range map[string]string{
		"": "empty", "role/": "lacks a name", "abc": "\n  abc123", "role/elsewhere/leader": "\n  role/services/leader",
		"role.example.com/services/leader": "found no finding", "role/e…": "these?\n  role/services/leader", "pod/a/zzz": "KIND/NAMESPACE/NAME",
	} {
		if _, err := explained(target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", target, err, want)
		}
	}
}

func TestTextTellsTheHistoryAndStaysText(t *testing.T) {
	e, _ := explained("role/leader")
	var out strings.Builder
	if err := e.Text(&out, report.Style{}); err != nil || !strings.HasPrefix(out.String(), e.Summary) || !strings.Contains(out.String(), `made by \x1b[2Jsomeone`) {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestAskingADaemon(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch query := r.URL.Query(); {
		case user != "jo" || password != "sesame":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/api/v1/report":
			_ = json.NewEncoder(w).Encode(incident)
		case r.URL.Path == "/api/v1/history":
			stories, _ := historyOf(event.Ref{Kind: event.Kind(query.Get("kind")), Namespace: query.Get("namespace"), Name: query.Get("name")})
			_ = json.NewEncoder(w).Encode(stories)
		case strings.HasPrefix(r.URL.Path, "/moved/"):
			http.Redirect(w, r, "/api/v1/report", http.StatusFound)
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	defer server.Close()
	file := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	ca := file("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	password, host := file("password", []byte("\ufeffsesame\r\n")), server.Listener.Addr().String()
	target, _ := ParseTarget("role/services/leader")
	for access, want := range map[client.Access]string{
		{URL: server.URL, CAFile: ca, Username: "jo", PasswordFile: password}: "No finding concerns Role services/leader",
		{URL: host, CAFile: ca, Username: "jo", Password: "sesame"}:           "No finding concerns Role services/leader",
		{URL: "https://jo:sesame@" + host + "/", CAFile: ca}:                  "No finding concerns Role services/leader",
		{URL: "https://jo:sesame@" + host + "/other", CAFile: ca}:             "sent no report",
		{URL: "https://jo:sesame@" + host + "/moved", CAFile: ca}:             "302 Found",
		{URL: "https://jo:sesame@" + host}:                                    "certificate",
		{URL: "ftp://jo:sesame@" + host}:                                      "takes a URL",
		{URL: server.URL, CAFile: ca}:                                         "--daemon.username",
		{URL: server.URL, PasswordFile: password}:                             "needs --daemon.username",
		{URL: host}: "use https://",
	} {
		var e *Explanation
		access.Flag = "--daemon"
		daemon, err := client.New(access)
		if err == nil {
			e, err = Ask(t.Context(), daemon, target)
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = e.Summary
		}
		if !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%+v: got %q, want %q", access, got, want)
		}
	}
}
