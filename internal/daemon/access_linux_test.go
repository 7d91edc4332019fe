package daemon_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/cli"
	"analyzerd/internal/testkit"
	"analyzerd/internal/verdict"
)

func ask[Answer verdict.Check | verdict.Usage | verdict.Changes](s *site, stdin string, args ...string) (answer Answer, status int) {
	s.Helper()
	var out, complaints bytes.Buffer
	status = cli.Run(s.Context(), append(args, "--output=json", "--server="+s.Address), strings.NewReader(stdin), &out, &complaints)
	if err := json.Unmarshal(out.Bytes(), &answer); err != nil {
		s.Fatal(err, complaints.String())
	}
	return answer, status
}

func TestAccessIsAnsweredAndSurvivesARestart(t *testing.T) {
	const recording = recordings + "/pruned-binding"
	s := newSite(t)
	copyLogs(s)
	lines, err := testkit.TimedLines(recording + "/audit/master-0-audit.log.gz")
	s.check(err)
	copyDumps(s, recording, lines[len(lines)-1].Time.Add(time.Second))
	s.start()
	expectSame(s, replayed(s, recording))
	s.awaitMetric(`analyzerd_source_behind{source="file"}`, 0)
	usage, _ := ask[verdict.Usage](s, "", "usage", "--account=meshs/mesh-operator")
	changes, _ := ask[verdict.Changes](s, "", "changes", "--namespace=meshs")
	if len(usage.Accounts) != 1 || len(usage.Accounts[0].Used) == 0 || len(changes.Changes) == 0 {
		t.Fatalf("%+v\n%+v", usage.Accounts, changes.Changes)
	}

	s.stop()
	s.start()
	s.awaitMetric(`analyzerd_source_behind{source="file"}`, 0)
	usageAgain, _ := ask[verdict.Usage](s, "", "usage", "--account=meshs/mesh-operator")
	changesAgain, _ := ask[verdict.Changes](s, "", "changes", "--namespace=meshs")
	if diff := cmp.Diff(usage.Accounts, usageAgain.Accounts) + cmp.Diff(changes.Changes, changesAgain.Changes); diff != "" {
		t.Error(diff)
	}
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: mesh-operator, namespace: meshs}"
	for range 2 { // The first changes nothing.
		if check, status := ask[verdict.Check](s, account, "check", "--delete=-"); status != 1 || len(check.Losses) != 1 {
			t.Errorf("status %d: %+v", status, check)
		}
	}
	for body, want := range map[string]int{
		`{"apply":[null]}`: http.StatusUnprocessableEntity, `{}`: http.StatusUnprocessableEntity, `kind: Role`: http.StatusUnprocessableEntity,
		`{"apply":[` + strings.Repeat(" ", 4<<20) + `]}`: http.StatusRequestEntityTooLarge,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.Address+"/api/v1/check", strings.NewReader(body))
		s.check(err)
		response, err := http.DefaultClient.Do(request)
		s.check(err)
		if s.check(response.Body.Close()); response.StatusCode != want {
			t.Errorf("%.20s is answered %s", body, response.Status)
		}
	}
}
