package server

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClientsThatDoNotReadAreCutOffAndHoldNobodyUp(t *testing.T) {
	body := make([]byte, 2*mostSpooled) // More than the sockets hold, and it does not compress.
	_, _ = rand.Read(body)
	web := httptest.NewServer(NewSpool().Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
		_, _ = w.Write(body)
	})))
	defer web.Close()
	ask := func(encoding string) *http.Response {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, web.URL, nil)
		request.Header.Set("Accept-Encoding", encoding)
		response, err := web.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		return response
	}
	stalled, reading := ask("gzip"), ask("identity")
	defer stalled.Body.Close()
	defer reading.Body.Close()
	if got, err := io.ReadAll(reading.Body); err != nil || !bytes.Equal(got, body) || reading.StatusCode != http.StatusAccepted {
		t.Errorf("the second client got status %d and %d bytes: %v", reading.StatusCode, len(got), err)
	}
	if _, err := io.ReadAll(stalled.Body); err == nil {
		t.Error("the first client was kept")
	}
}
