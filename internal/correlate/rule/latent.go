package rule

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// latentLosses explains the permissions in use that are proven lost, where no denial or claim tells of that loss yet.
func latentLosses(scene Scene, all *cases, denials []*symptom.Symptom) []*symptom.Symptom {
	told := map[string]bool{}
	for _, s := range denials {
		if s.End == nil {
			told[grantMember(s.Subject, s.Grant)] = true
		}
	}
	var symptoms []*symptom.Symptom
	watches := map[string]int{}
	for _, r := range scene.Unrefused() {
		d := newLatentLoss(scene, r, all)
		if d == nil || told[grantMember(r.User, d.Loss.Grant)] {
			continue
		}
		s := first(latentRules, d)
		s.Latent = true
		if scene.Watches(r.Track) {
			watches[s.Origin]++
		}
		happened := s.Summary
		s.Summary = func(f *verdict.Finding) string { return happened(f) + " " + outlook(watches[s.Origin]) }
		symptoms = append(symptoms, s)
	}
	return symptoms
}

// newLatentLoss returns nil unless the loss is shown, has lasted, and is of something that is still meant to work.
func newLatentLoss(scene Scene, r *evidence.Run, all *cases) *Denial {
	loss := scene.LossBehind(r)
	if loss == nil || !loss.Explains() {
		return nil
	}
	lost := scene.LostAt(loss)
	since := scene.LatentSince(r.User, loss, scene.NowFor(lost))
	if since == 0 || !scene.Needed(r.Track, since) || scene.Installs.Pruning(r, loss) != nil {
		return nil
	}
	alive := *r
	alive.Last = r.Before.Time
	claimed := slices.ContainsFunc(all.absencesOf(loss.Grant), func(a *Absence) bool { return a.explained.End == nil })
	// Nothing is lost in a namespace that is gone, until the program shows that it still asks there.
	if claimed || scene.Installs.Uninstall(&alive) != nil || scene.Removal(event.Ref{Kind: event.Namespace, Name: r.Permission.Namespace}, alive.Last.Add(-tolerance.Lingering), event.AfterLogs+1) != nil {
		return nil
	}
	return &Denial{Scene: scene, Run: r, Loss: loss, cases: all, latentSince: since, period: evidence.Period{Start: since, Last: since}}
}

// grantMember identifies a lost grant across judgements, whichever of its permissions shows the loss.
func grantMember(user string, grant event.Grant) string {
	return user + " through " + grant.Binding.String()
}

func outlook(watches int) string {
	if watches == 0 {
		return "Nothing has been refused yet; its next such request will be."
	}
	return fmt.Sprintf("It is living on %s, and will be refused when it next lists or restarts.", english.Plural(watches, "open watch", "open watches"))
}
