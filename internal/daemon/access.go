package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/replay"
	"analyzerd/internal/report"
	"analyzerd/internal/verdict"
)

// maxProposal is many times the RBAC of a large chart.
const maxProposal = 4 << 20

// A question reads a request, and returns how to answer it from one cluster.
type question[Answer any] func(http.ResponseWriter, *http.Request) (func(*correlate.Correlator) *Answer, error)

func (d *daemon) accessRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"POST /api/v1/check":  answer(d, d.askCheck, writeJSON),
		"GET /api/v1/usage":   answer(d, d.askUsage, writeJSON),
		"GET /api/v1/changes": answer(d, askChanges, writeJSON),
		"GET /usage":          answer(d, d.askUsage, func(w http.ResponseWriter, u *verdict.Usage) error { return report.UsageSheet(u).Serve(w) }),
		"GET /changes": answer(d, askChanges, func(w http.ResponseWriter, c *verdict.Changes) error {
			slices.Reverse(c.Changes)
			return report.ChangesSheet(c).Serve(w)
		}),
	}
}

func writeJSON[Answer any](w http.ResponseWriter, answer *Answer) error {
	return report.JSON(asJSON(w), answer)
}

func answer[Answer any](d *daemon, ask question[Answer], write func(http.ResponseWriter, *Answer) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		work, err := ask(w, r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, fmt.Sprintf("the change is over %d MiB", maxProposal>>20), http.StatusRequestEntityTooLarge)
			return
		}
		d.spool.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c, unknown := d.analysis.copyOf(r.URL.Query().Get("cluster"))
			if err := cmp.Or(err, unknown); err != nil {
				http.Error(w, plain.Line(err.Error()), http.StatusUnprocessableEntity)
				return
			}
			_ = write(w, work(c)) // The spool takes all.
		})).ServeHTTP(w, r)
	})
}

func (d *daemon) askCheck(w http.ResponseWriter, r *http.Request) (func(*correlate.Correlator) *verdict.Check, error) {
	var proposal verdict.Proposal
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxProposal)).Decode(&proposal); err != nil {
		return nil, fmt.Errorf("the body is no change: %w", err)
	}
	if proposal.Delete == nil && proposal.Apply == nil || slices.ContainsFunc(slices.Concat(proposal.Delete, proposal.Apply), func(o *event.Object) bool { return o == nil || o.Kind == "" || o.Name == "" }) {
		return nil, errors.New("give objects to apply or delete, each with its kind and name")
	}
	unread := d.unread()
	return func(c *correlate.Correlator) *verdict.Check {
		check := c.Check(&proposal)
		check.Undecided = append(check.Undecided, unread...)
		return check
	}, nil
}

func narrowingOf(r *http.Request) (*replay.Narrowing, error) {
	query := r.URL.Query()
	n := &replay.Narrowing{Namespaces: query["namespace"]}
	for name, bound := range map[string]*replay.Bound{"since": &n.Since, "until": &n.Until} {
		if text := query.Get(name); text != "" {
			if err := bound.Set(text); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return n, n.Check()
}

func (d *daemon) askUsage(_ http.ResponseWriter, r *http.Request) (func(*correlate.Correlator) *verdict.Usage, error) {
	n, err := narrowingOf(r)
	unread := d.unread()
	return func(c *correlate.Correlator) *verdict.Usage {
		usage := c.Usage(n.Accounts(r.URL.Query()["account"]))
		usage.Unsafe = append(usage.Unsafe, unread...)
		return usage
	}, err
}

func askChanges(_ http.ResponseWriter, r *http.Request) (func(*correlate.Correlator) *verdict.Changes, error) {
	n, err := narrowingOf(r)
	return func(c *correlate.Correlator) *verdict.Changes { return n.Changes(c.Changes(n.Window)) }, err
}

func (d *daemon) unread() []string {
	if d.hasBacklog() {
		return []string{"The daemon has not yet read all of its input. Ask again later."}
	}
	return nil
}
