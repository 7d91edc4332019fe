//go:build e2e

package prometheus_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"analyzerd/e2e/harness"
	"analyzerd/internal/testkit"
)

// message has the fields of what Alertmanager posts to a webhook, and to Slack.
type message struct {
	Status      string
	Alerts      []alert
	Attachments []struct {
		Text      string
		TitleLink string `json:"title_link"`
	}
}

// startAlertmanager runs the shipped example, with its receivers on loopback and its waits cut short.
func startAlertmanager(t *testing.T) (address string, next func(receiver string) message) {
	received := map[string]chan message{"/pager": make(chan message, 100), "/slack": make(chan message, 100)}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			t.Error(err)
		}
		received[r.URL.Path] <- m
		_, _ = w.Write([]byte("ok"))
	}))
	t.Cleanup(receiver.Close)
	example, err := os.ReadFile(monitoring + "/alertmanager.yaml")
	harness.Check(t, err)
	config := strings.NewReplacer("https://receiver.example.com", receiver.URL, "group_wait: 30s", "group_wait: 1s", "group_interval: 5m", "group_interval: 2s").Replace(string(example))
	if strings.Contains(config, "https://") {
		t.Fatal("a receiver is not on loopback")
	}
	manager := &harness.Daemon{Address: harness.FreeAddress(t)}
	manager.Process = harness.Start(t, exec.Command("prometheus-alertmanager", "--config.file", harness.WriteFile(t, filepath.Join(t.TempDir(), "config.yaml"), []byte(config)),
		"--storage.path", t.TempDir(), "--web.listen-address", manager.Address, "--cluster.listen-address="))
	manager.AwaitOK(t, "/-/ready")
	return manager.Address, func(receiver string) message {
		select {
		case m := <-received[receiver]:
			return m
		case <-time.After(patience):
			t.Fatalf("nothing came to %s", receiver)
			return message{}
		}
	}
}

func TestADeletionReachesSomeoneUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	const actor, victim = "<!channel>@example.com", "system:serviceaccount:shop:operator"
	binary, logs := harness.Build(t), t.TempDir()
	daemon := harness.StartDaemon(t, binary, "run", "--web.enable-acknowledge", logs)
	manager, next := startAlertmanager(t)
	startPrometheus(t, fmt.Sprintf("[%q]", manager), daemon.Address)

	var log []byte
	for second := range 60 {
		r := testkit.AuditRequest{Time: time.Now().Add(time.Duration(second-60) * time.Second), Serial: second, User: victim, Verb: "list", Resource: "nodes", Denied: second > 10}
		if second == 10 {
			r.User, r.Verb, r.Group, r.Resource, r.Name, r.Role = actor, "delete", "rbac.authorization.k8s.io", "clusterrolebindings", "reader", "admin"
		}
		log = r.AppendLine(log)
	}
	harness.WriteFile(t, filepath.Join(logs, "audit.log"), log)

	paged := next("/pager")
	said := paged.Alerts[0].Annotations
	if paged.Status != "firing" || len(paged.Alerts) != 1 || said["actor"] != actor || !strings.Contains(said["description"], "shop/operator lost the right to list nodes") {
		t.Fatalf("%+v", paged)
	}
	link, err := url.Parse(said["link"])
	harness.Check(t, err)
	if page, err := daemon.Get(link.Path); link.Host != daemon.Address || err != nil || !bytes.Contains(page, []byte(`id="`+link.Fragment+`"`)) {
		t.Errorf("the link %s does not lead to the finding: %v", link, err)
	}
	if chat := next("/slack").Attachments[0]; chat.TitleLink != said["link"] || !strings.Contains(chat.Text, "&lt;!channel&gt;") || strings.Contains(chat.Text, "<") {
		t.Errorf("%+v", chat)
	}

	harness.Output(t, harness.Isolated(binary, "acknowledge", paged.Alerts[0].Labels["id"], "--daemon", daemon.Address, "--reason", "restoring it"))
	if ended := next("/pager"); ended.Status != "resolved" {
		t.Errorf("%+v", ended)
	}
}
