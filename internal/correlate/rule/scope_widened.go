package rule

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// scopeWidened explains an operator that used to fill its cache from some namespaces, and now asks for the whole cluster instead.
func scopeWidened(d *Denial) *symptom.Symptom {
	r := d.Run
	if !informs(r.Permission) || r.Permission.Namespace != "" || r.Refusal.ScopeUnknown || r.Before != nil {
		return nil
	}
	var namespaces []string
	var last *facts.Mark
	var lastTrack *facts.Track
	var restored *evidence.Remark
	for _, track := range d.AllowedTo(r.User) {
		key := track.Key
		if !informs(key.Permission) || key.Namespace == "" || key.Group != r.Permission.Group || key.Resource != r.Permission.Resource {
			continue
		}
		for i := range track.Allowed {
			switch mark := &track.Allowed[i]; {
			case mark.Time <= r.Lost.Time.Add(-tolerance.StartUp): // One process can ask for both at its start.
				if namespaces = append(namespaces, key.Namespace); last == nil || mark.Compare(last.Cite) > 0 {
					last, lastTrack = mark, track
				}
			case mark.Time > r.Last && r.Lasting:
				restored = evidence.Earliest(restored, &evidence.Remark{Cite: mark.Cite, User: r.User, Text: "back to its namespace: " + key.String()})
			case mark.Time > r.Start.Add(d.Grace) && mark.Time < r.Last.Add(-d.Grace):
				return nil // It goes on watching the namespace, so the cluster-wide request is a new need.
			}
		}
	}
	if last == nil || !d.mayHaveRestarted(last.Time) {
		return nil
	}
	s := d.symptom(verdict.RBACRegression, verdict.ScopeWidened)
	s.Finish(restored, d.Grace)
	s.Allowed, s.Repair = lastAllowed(last, lastTrack), verdict.Repair{Watched: namespaces}
	d.citeRollout(s, last.Time)
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s used to watch %s %s, %s the whole cluster: its watch scope widened, and its permissions did not. It %s %s there.",
			symptom.Who(f), english.PluralWord(len(f.Repair.Watched), "namespace", ""), symptom.Series(f.Repair.Watched),
			symptom.Tense(f, "and now asks for", "and for a time asked for"), symptom.Tense(f, "cannot", "could not"), symptom.Permissions(f.Permissions))
	}
	s.Advice = func(f *verdict.Finding, _ *fix.Manifest) fix.Advice {
		return fix.Advice{
			Now: "Restore the operator's watch scope to " + symptom.Series(f.Repair.Watched) + ": compare the namespaces that its installer targets, and its Deployment's " +
				"WATCH_NAMESPACE or arguments, with the last version's, and tell its author if the new version ignores them. Do not grant cluster-wide access just to quiet the log.",
			Prevention: "Check that the next upgrade keeps the operator's watch scope.",
		}
	}
	return s
}

// mayHaveRestarted tells a new scope from one new request of a process whose old watches are
// still open: several caches fail at once, or the log shows a rollout, or would show none.
func (d *Denial) mayHaveRestarted(since event.Time) bool {
	r := d.Run
	account, isAccount := event.AccountOf(r.User)
	if !isAccount || !d.Coverage.Policy.Written[event.Deployment] {
		return true
	}
	lives := slices.Clone(d.LivesIn(event.Deployment, account.Namespace))
	for _, app := range d.Installs.Apps(r.User) {
		lives = append(lives, d.Life(app.Ref))
	}
	return slices.ContainsFunc(lives, func(life *facts.Life) bool { return life.Last(since, r.Last, facts.Created, facts.Edited) != nil }) ||
		slices.ContainsFunc(d.RefusedTo(r.User), func(other *facts.Track) bool {
			key := other.Key
			return informs(key.Permission) && key.Namespace == "" && key.Resource != r.Permission.Resource
		})
}

// citeRollout adds the last change to the app that was not its installer's routine. It is a lead and no proof, so it names no actor.
func (d *Denial) citeRollout(s *symptom.Symptom, since event.Time) {
	for _, app := range d.Installs.Apps(d.Run.User) {
		for _, change := range slices.Backward(d.Life(app.Ref).History()) {
			changed := change.Op == facts.Created || change.Op == facts.Edited && d.Installs.Writer(&change) == nil
			if changed && change.Time >= since && change.Time <= d.Run.Lost.Time {
				s.Cause.Object, s.Cause.Time = app.Ref, change.Time.UTC()
				s.Cite(verdict.ActorLane, d.Tell(app.Ref.String(), &evidence.Moment{Change: change}))
				break
			}
		}
	}
}
