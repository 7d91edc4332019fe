package podlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"analyzerd/internal/event"
)

func at(text string) event.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return event.At(t)
}

var reference = at("2026-01-01T08:00:00Z")

// lineTimes maps a line to its time; a trailing ? marks a guess.
var lineTimes = map[string]string{
	"E1231 23:59:58.791903       1 reflector.go:140] last year":                 "2025-12-31T23:59:58.791903Z?",
	"I0101 20:00:00.000000 1 main.go:1] ahead by its zone":                      "2026-01-01T20:00:00Z?",
	"I0229 10:00:00.000000 1 main.go:1] a leap day":                             "2024-02-29T10:00:00Z?",
	"ERROR: logging before flag.Parse: E0317 06:20:20.838066 1 a.go:2] x":       "2025-03-17T06:20:20.838066Z?",
	"op-6f7d8c9b5-h2k4w operator 2025-03-17T06:46:22Z\tINFO":                    "2025-03-17T06:46:22Z",
	`[pod/op-1/manager] {"ts":"2025-03-17T06:46:22Z"}`:                          "2025-03-17T06:46:22Z",
	"2025-03-17T09:07:44.219+0100\tERROR\tx":                                    "2025-03-17T08:07:44.219Z",
	"2025-03-17T03:29:23.479402816-04:00 x":                                     "2025-03-17T07:29:23.479402Z",
	"2025-03-17 03:29:23 +0530 IST x":                                           "2025-03-16T21:59:23Z",
	"2025-03-17 03:29:23 UTC x":                                                 "2025-03-17T03:29:23Z",
	"[2025-03-17 09:12:48,630] kopf":                                            "2025-03-17T09:12:48.63Z?",
	"2025/03/17 10:55:41 - failed":                                              "2025-03-17T10:55:41Z?",
	"ERROR 2025-03-17 10:55:41 x":                                               "2025-03-17T10:55:41Z?",
	"\x1b[90m2025-03-17T07:12:24Z\x1b[0m ERR":                                   "2025-03-17T07:12:24Z",
	"1.7421930316630416e+09\tERROR\tx":                                          "2025-03-17T06:30:31.663042Z",
	`{"level":"error","object":{"ts":1500000000},"ts":1742193031.5,"msg":"x"}`:  "2025-03-17T06:30:31.5Z",
	`{"ts":1742193011482.317,"msg":"x"}`:                                        "2025-03-17T06:30:11.482317Z",
	`{"msg":"E0317 07:07:49.057522 1 a.go:1] x","time":"2025-03-17T07:08:56Z"}`: "2025-03-17T07:08:56Z",
	`  "ts": 1742193031.5,`:                                                     "2025-03-17T06:30:31.5Z",
	`level=error msg="not time=2031-01-01T00:00:00Z" ts=2025-03-17T06:58:46Z`:   "2025-03-17T06:58:46Z",
	`Mar 17 12:38:49 cp-1 d[3107]: time="2025-03-17T11:38:49Z" level=error`:     "2025-03-17T11:38:49Z",
	"Mar  7 12:38:49 cp-1 d[3107]: x":                                           "2025-03-07T12:38:49Z?",
	"certificate expires 2031-01-01T00:00:00Z":                                  "",
	"next-run scheduled for 2031-01-01T00:00:00Z":                               "",
	`{"expires":"2031-01-01T00:00:00Z","time":0.25}`:                            "",
	"2025-02-30T10:00:00Z":                                                      "", "0001-01-01T00:00:00Z": "", "2025-03-17T25:00:00Z": "", "E1317 06:20:20.838066": "", "192.168.100.100 GET /": "", "": "",
}

func TestTimeOf(t *testing.T) {
	for line, want := range lineTimes {
		stamp, wantGuessed := strings.CutSuffix(want, "?")
		if got, guessed := TimeOf([]byte(line), reference); got != at(stamp) || guessed != wantGuessed {
			t.Errorf("%q: got %s, guessed %v, want %s", line, got.UTC(), guessed, want)
		}
	}
}

const (
	denied    = `pods is forbidden: User "u" cannot list resource "pods" in API group "" at the cluster scope`
	escalates = `roles.rbac.authorization.k8s.io "r" is forbidden: user "u" (groups=["a"]) is attempting to grant RBAC permissions not currently held:`
	nodesRule = `{APIGroups:[""], Resources:["nodes"], Verbs:["get"]}`
	podsRule  = `{APIGroups:[""], Resources:["pods"], Verbs:["get"]}`
)

// readAll reads lines, which may start with "ENVELOPE-TIME|". With restarts, the Reader is stored and loaded between them.
func readAll(t *testing.T, text string, restarts bool) (events []event.Event) {
	var r Reader
	for i, line := range strings.Split(text, "\n") {
		l := Line{Reference: reference, Place: event.Place{Line: int64(i + 1)}, Pod: event.Pod{Name: "p"}}
		if stamp, message, wrapped := strings.Cut(line, "|"); wrapped {
			l.Time, line = at(stamp), message
		}
		l.Text = []byte(line)
		events = r.Read(events, l)
		clear(l.Text)
		if restarts {
			stored, _ := json.Marshal(r)
			if r = (Reader{}); json.Unmarshal(stored, &r) != nil {
				t.Fatalf("cannot load %s", stored)
			}
		}
	}
	return r.Flush(events)
}

func TestReader(t *testing.T) {
	for text, want := range map[string][]string{
		"2025-03-17T10:00:01Z|E0317 11:00:00.000000 1 a.go:1] " + denied:          {"1 rbac 2025-03-17 10:00:01 guessed=false rules=0"},
		"2025-03-17T10:00:01Z|2025-03-17T09:00:00Z " + denied:                     {"1 rbac 2025-03-17 09:00:00 guessed=false rules=0"},
		"E0317 11:00:00.000000 1 a.go:1] errors:\n- " + denied:                    {"2 rbac 2025-03-17 11:00:00 guessed=true rules=0"},
		"2023-12-31T23:59:59Z started\nE0101 00:00:01.000000 1 a.go:1] " + denied: {"2 rbac 2024-01-01 00:00:01 guessed=true rules=0"},
		denied:    {"1 rbac 0001-01-01 00:00:00 guessed=false rules=0"},
		escalates: {"1 escalation 0001-01-01 00:00:00 guessed=false rules=0"},
		"2025-03-17T10:00:01Z|" + escalates + "\n2025-03-17T10:00:02Z|\t" + nodesRule + "\n\t" + podsRule + "\n > name=x\n" + podsRule + "\n" + denied: {
			"1 escalation 2025-03-17 10:00:01 guessed=false rules=2", "6 rbac 2025-03-17 10:00:02 guessed=false rules=0",
		},
		escalates + "\n" + nodesRule + ". Received status: " + escalates + "\n" + nodesRule + ", code=403)": {"1 escalation 0001-01-01 00:00:00 guessed=false rules=1"},
	} {
		var got []string
		for _, e := range readAll(t, text, true) {
			if e.Logged == nil {
				continue
			}
			got = append(got, fmt.Sprintf("%d %s %s guessed=%v rules=%d", e.Place.Line, e.Logged.Cause, e.Time.UTC().Format(time.DateTime), e.Logged.TimeGuessed, len(e.Logged.Lacking)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestACopyOfAReaderStaysAsItWas(t *testing.T) {
	var r Reader
	r.Read(nil, Line{Text: []byte(escalates + `\n` + nodesRule)})
	checkpoint := r
	r.Read(nil, Line{Text: []byte(podsRule)})
	if before, after := len(checkpoint.Held.Logged.Lacking), len(r.Held.Logged.Lacking); before != 1 || after != 2 {
		t.Errorf("%d rules in the copy, %d in the reader", before, after)
	}
}

func FuzzReader(f *testing.F) {
	for line := range lineTimes {
		f.Add(line + " " + denied)
	}
	f.Add(escalates + "\n" + nodesRule + "\n" + podsRule + escalates)
	f.Fuzz(func(t *testing.T, text string) {
		events := readAll(t, text, false)
		if diff := cmp.Diff(events, readAll(t, text, true)); diff != "" {
			t.Fatalf("restarts change the events:\n%s", diff)
		}
		for _, e := range events {
			if e.Time != 0 && !e.Time.Known() || e.Logged.Pod.Name != "p" {
				t.Fatalf("%+v", e)
			}
		}
	})
}

func BenchmarkOrdinaryLines(b *testing.B) {
	const message = `Reconciled the object and requeued it" controller="spindle" namespace="weave-a" name="north" reconcileID="7c1e52aa-40d3`
	for name, l := range map[string]Line{
		"cri":     {Text: []byte(message), Time: reference},
		"klog":    {Text: []byte("I0317 06:01:07.791903       1 controller.go:140] " + message), Reference: reference},
		"zap":     {Text: []byte(`{"level":"info","ts":1742193031.6630416,"msg":"` + message)},
		"logfmt":  {Text: []byte(`time="2025-03-17T07:00:00Z" level=info msg="` + message)},
		"untimed": {Text: []byte(message)},
	} {
		b.Run(name, func(b *testing.B) {
			var r Reader
			b.SetBytes(int64(len(l.Text)))
			for b.Loop() {
				r.Read(nil, l)
			}
		})
	}
}
