package podlog

import (
	"strings"
	"testing"
	"time"

	"analyzerd/internal/event"
)

func TestTheCircumstancesOfADenialAreRead(t *testing.T) {
	const (
		start            = "2025-03-17T10:00:00Z starting\n"
		soon, then, late = "2025-03-17T10:00:01Z ", "\n2025-03-17T10:00:01Z ", "\n2025-03-17T10:05:00Z "
		bare             = "E0317 10:00:01.000000 1 reflector.go:1] Failed to watch *v1.Secret: unknown (get secrets)"
	)
	for text, want := range map[string]string{
		start + soon + denied:                                  "rbac opening",
		start + late + denied:                                  "rbac",
		start + soon + "level=fatal " + denied:                 "rbac opening fatal",
		start + "F0317 10:00:01.000000 1 main.go:1] " + denied: "rbac opening fatal",
		start + "panic: " + denied + "\n\ngoroutine 1 [running]:\nmain.main()\nmain.run()\nmain.get()": "rbac opening fatal",
		start + soon + "level=error not fatal: " + denied:                                              "rbac opening",
		start + soon + denied + late + "reconciled" + late + "reconciled":                              "rbac opening, work",
		start + soon + denied + strings.Repeat(then+"started a worker", 3):                             "rbac opening, work",
		start + soon + denied + strings.Repeat(then+"Stopping and waiting for caches", 6):              "rbac opening",
		start + soon + denied + late + "ERROR no cache":                                                "rbac opening",
		start + late + "failed to list *v1.Pod: Unauthorized":                                          "unauthorized",
		start + late + "GET /login: 401 Unauthorized":                                                  "",
		bare:                                     "rbac opening",
		"Mar 17 10:00:01 n1 kubelet[7]: " + bare: "node opening",
		"Mar 17 10:00:01 n1 kubelet[7]: failed to list *v1.Pod: Unauthorized": "",
	} {
		var got []string
		var reader Reader
		var events []event.Event
		for line := range strings.SplitSeq(text, "\n") {
			events = reader.Read(events, Line{Text: []byte(line), Reference: event.At(time.Date(2025, 4, 1, 0, 0, 0, 0, time.UTC))})
		}
		for _, e := range events {
			if e.Work != nil {
				got = append(got, "work")
				continue
			}
			words := string(e.Logged.Cause)
			if e.Logged.Opening {
				words += " opening"
			}
			if e.Logged.Fatal {
				words += " fatal"
			}
			got = append(got, words)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s\n got %q, want %q", text, got, want)
		}
	}
}
