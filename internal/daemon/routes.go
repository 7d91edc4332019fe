package daemon

import (
	"encoding/json"
	"maps"
	"net/http"

	"analyzerd/internal/event"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

func (d *daemon) routes() map[string]http.Handler {
	current := func() *verdict.Report { return d.published.Load().report }
	// A failed write means that the client has left.
	routes := map[string]http.Handler{
		"GET /{$}": report.Page(current),
		"GET /api/v1/report": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = report.JSON(asJSON(w), current())
		}),
		"GET /api/v1/history": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			object := event.Ref{Kind: event.Kind(query.Get("kind")), Namespace: query.Get("namespace"), Name: query.Get("name")}
			if object.Kind == "" || object.Name == "" {
				http.Error(w, "give kind and name, as in ?kind=ClusterRole&name=view", http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(asJSON(w)).Encode(append([]verdict.History{}, d.analysis.copyOfAll().History(object)...))
		}),
	}
	for pattern, handler := range routes {
		routes[pattern] = d.spool.Handler(handler)
	}
	maps.Copy(routes, d.accessRoutes())
	return routes
}

func asJSON(w http.ResponseWriter) http.ResponseWriter {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	return w
}
