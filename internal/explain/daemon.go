package explain

import (
	"context"
	"net/url"

	"analyzerd/internal/client"
	"analyzerd/internal/event"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// Ask asks a daemon for its report, and for the histories that concern the target.
func Ask(ctx context.Context, d *client.Daemon, t Target) (*Explanation, error) {
	r, err := client.Get[verdict.Report](ctx, d, "report", nil)
	if err != nil {
		return nil, err
	}
	if err := d.Speaks(r.Schema); err != nil {
		return nil, err
	}
	if r.Status != nil && r.Status.State != verdict.Watching {
		r.Coverage.Limits = append([]string{report.StatusSentence(r.Status)}, r.Coverage.Limits...)
	}
	return Explain(t, &r, func(object event.Ref) ([]verdict.History, error) {
		return client.Get[[]verdict.History](ctx, d, "history", url.Values{"kind": {string(object.Kind)}, "namespace": {object.Namespace}, "name": {object.Name}})
	})
}
