package daemon

import (
	"encoding/json"
	"maps"
	"net/http"

	"analyzerd/internal/event"
	"analyzerd/internal/explain"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

func (d *daemon) routes() map[string]http.Handler {
	// A failed write means that the client has left.
	routes := map[string]http.Handler{
		"GET /{$}": report.Page(d.current, d.Acknowledge),
		"GET /api/v1/report": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			last, status := d.current()
			whole := *last
			whole.Status = status
			_ = report.JSON(asJSON(w), &whole)
		}),
		"GET /api/v1/history": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			object := event.Ref{Kind: event.Kind(query.Get("kind")), Namespace: query.Get("namespace"), Name: query.Get("name")}
			if kind, known := explain.KindNamed(query.Get("kind")); known {
				object.Kind = kind
			}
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
	maps.Copy(routes, d.acknowledgementRoutes())
	routes["GET /api/v1/status"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = report.JSON(asJSON(w), d.statusOf(d.published.Load()))
	})
	return routes
}

func asJSON(w http.ResponseWriter) http.ResponseWriter {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	return w
}
