package refusal

import "testing"

var bareLines = map[string]bool{
	"Error: Forbidden": true,
	"error: You must be logged in to the server (Unauthorized)":     true,
	`err="failed to list *v1.Pod: Unauthorized" logger="Unhandled"`: true,
	`{"msg":"sync failed","error":"Unauthorized"}`:                  true,
	"GET https://10.96.0.1/api/v1/pods: 403 Forbidden":              true,
	"the server has asked for the client to provide credentials":    true,
	"spec.selector: Forbidden: may not be changed":                  false,
	"Unauthorized copying of this file is forbidden.":               false,
	"<head><title>403 Forbidden</title></head>":                     false,
	"counted 1403 Forbidden words":                                  false,
}

func TestIsBare(t *testing.T) {
	for line, want := range bareLines {
		if IsBare([]byte(line)) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func FuzzIsBare(f *testing.F) {
	for line := range bareLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if IsBare([]byte(line)) != IsBare([]byte(" "+line+"\r\n")) {
			t.Errorf("space around %q changes the answer", line)
		}
	})
}
