package report

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/verdict"
)

func TestTimelineTellsCreatedDeletedDenied(t *testing.T) {
	f := pruned()
	drawn := newTimeline(&f, nil)
	var got []string
	for _, r := range drawn.Columns {
		got = append(got, fmt.Sprint(r.Clock, " ", r.Gap, " ", r.Leap))
	}
	for _, l := range drawn.Lanes {
		for _, c := range l.Cells {
			got = append(got, fmt.Sprintf("%s|%d|%s|%s", l.Title, c.Span, c.Caption, c.Band))
		}
	}
	want := []string{
		"11:00:44  false", "11:00:59 +15 s false", "11:00:59 +4 ms false", "13:01:00 +2 h true", "snapshot  false",
		"Object|1|created by OLM|good", "Object|3|gone|bad", "Object|1|not in the dump|",
		"Changed by|1||", "Changed by|4|deleted by gitops/pruner|",
		"Denied|2||", "Denied|1|denied: list nodes|bad", "Denied|2|still denied|bad",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLikeRecordsShareAColumn(t *testing.T) {
	denied := func(seconds float64, summary string) verdict.Evidence {
		return verdict.Evidence{Time: at(seconds), Summary: summary, Lane: verdict.DeniedLane}
	}
	f := verdict.Finding{Evidence: []verdict.Evidence{
		denied(0, "denied: list pods"), denied(2, "denied: list nodes"), denied(3, "still denied: list pods"), denied(900, "still denied: list nodes"),
	}}
	got := mapped(newTimeline(&f, nil).Lanes[0].Cells, func(c cell) string { return fmt.Sprint(len(c.Marks), " ", c.Caption) })
	if diff := cmp.Diff([]string{"2 denied: list pods, and 1 more", "1 still denied: list pods", "1 still denied: list nodes"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestChartPlacesHoles(t *testing.T) {
	got := newChart(&reportOf().Coverage, nil).Servers[0].Holes
	want := []bar{{X: "1.4%", Width: "0.4%", Title: "2026-03-04 11:01:40 to 11:01:50 UTC: no events"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLogTextAddsNoElementOrAttribute(t *testing.T) {
	got := render(t, HTML, everywhere(`"'><evil onload=x></script>`))
	if strings.Contains(got, "<evil") || strings.Count(got, "</script>") != 1 || !strings.Contains(got, "&lt;evil") {
		t.Error(got)
	}
}

func livePageOf(current func() *verdict.Report) http.Handler {
	return Page(func() (*verdict.Report, *verdict.Status) { return current(), &verdict.Status{State: verdict.Watching} }, false)
}

func get(handler http.Handler, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	return response
}

func TestPolicyAllowsJustThePagesOwnAssets(t *testing.T) {
	r := reportOf(pruned())
	live := get(livePageOf(func() *verdict.Report { return r }), "/")
	for connect, page := range map[string]string{"'none'": render(t, HTML, r), "'self'": live.Body.String()} {
		hash := func(element string) string {
			sum := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<` + element + `[^>]*>(.*?)</` + element + `>`).FindStringSubmatch(page)[1]))
			return base64.StdEncoding.EncodeToString(sum[:])
		}
		policy := fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; connect-src %s;", hash("style"), hash("script"), connect)
		wantInOrder(t, html.UnescapeString(page), `http-equiv="Content-Security-Policy" content="`+policy)
		if connect == "'self'" {
			wantInOrder(t, live.Header().Get("Content-Security-Policy"), policy, "frame-ancestors 'none'")
		}
	}
}

func TestLivePageSendsOnlyWhatChanged(t *testing.T) {
	r := crowded(2)
	page := livePageOf(func() *verdict.Report { return r })
	wantInOrder(t, get(page, "/").Body.String(), `data-revision="1"`)
	r = crowded(3)
	r.Findings[1].Summary = "Something new."
	got := get(page, "/?since=1").Body.String()
	wantInOrder(t, got, `data-revision="2"`, `<details id="finding-0" data-sum=`, `class="item finding" id="finding-1"`, "Something new.",
		`class="item finding" id="finding-2"`, `<details id="plan-meshs/install-0" data-sum=`, `class="item plan" id="plan-meshs/install-2"`)
	if all := get(page, "/?since=0").Body.String(); strings.Contains(all, "data-kept") {
		t.Error("a reader with nothing was not sent everything")
	}
}

func BenchmarkPageOf1000Findings(b *testing.B) {
	b.Run("file", func(b *testing.B) {
		r := crowded(1000)
		for b.Loop() {
			if err := HTML(io.Discard, r); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("poll", func(b *testing.B) {
		r := crowded(1000)
		page := livePageOf(func() *verdict.Report { return new(*r) })
		get(page, "/")
		for b.Loop() {
			b.ReportMetric(float64(get(page, "/?since=1").Body.Len()), "B/answer")
		}
	})
}
