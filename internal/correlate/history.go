package correlate

import (
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/finding"
	"analyzerd/internal/correlate/rule"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// History tells the story of the objects of a kind and name; an empty namespace
// matches any. A ServiceAccount's story includes its requests.
func (c *Correlator) History(object event.Ref) []verdict.History {
	scene := c.scene(Conditions{})
	var refs []event.Ref
	consider := func(ref event.Ref) {
		if ref.Kind == object.Kind && ref.Name == object.Name && (object.Namespace == "" || ref.Namespace == object.Namespace) && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for life := range c.store.Lives() {
		consider(life.Ref)
	}
	for ref := range scene.Named {
		consider(ref)
	}
	for claim := range scene.Installs.Claims {
		consider(claim.Ref)
	}
	slices.SortFunc(refs, facts.CompareRefs)
	histories := make([]verdict.History, len(refs))
	for i, ref := range refs {
		events := slices.Concat(objectHistory(scene, ref), requestHistory(scene, ref))
		histories[i] = verdict.History{Cluster: c.cluster, Object: ref, Events: append([]verdict.Evidence{}, finding.Timeline(events)...)}
	}
	return histories
}

func objectHistory(scene rule.Scene, ref event.Ref) []verdict.Evidence {
	var events []verdict.Evidence
	for c := range scene.Installs.Claims {
		if c.Ref == ref && c.Claimed {
			claim := evidence.Remark{Cite: c.Plan.Cite, Text: fmt.Sprintf("%s %s says %s", c.Plan.Terms.Plan, c.Plan.Name.Name, c.Says)}
			events = append(events, claim.In(verdict.PlanLane))
		}
	}
	moments, _ := scene.Moments(ref, evidence.Expected{Labels: scene.Installs.Labels(ref), Forgotten: scene.Forgotten.Sightings > 0})
	for i := range moments {
		m := &moments[i]
		repeats := func(k int) bool { return k >= 0 && k < len(moments) && moments[k].Op == m.Op }
		if m.Op == evidence.Used && repeats(i-1) && repeats(i+1) || !m.Op.Audited() && m.Body == nil && repeats(i-1) {
			continue
		}
		lane := verdict.ObjectLane
		switch m.Op {
		case evidence.Used:
			lane = verdict.AllowedLane
		case facts.Deleted, facts.Edited:
			lane = verdict.ActorLane
		}
		events = append(events, (&evidence.Remark{Cite: m.Cite, User: m.User, Text: scene.Describe(m)}).In(lane))
	}
	return events
}

func requestHistory(scene rule.Scene, ref event.Ref) []verdict.Evidence {
	if ref.Kind != event.ServiceAccount {
		return nil
	}
	user := event.AccountUser(ref.Namespace, ref.Name)
	var events []verdict.Evidence
	for _, track := range scene.AllowedTo(user) {
		words := map[int]string{0: "allowed once: "}
		if last := len(track.Allowed) - 1; last > 0 {
			words = map[int]string{0: "first allowed: ", last: "last allowed: "}
		}
		for i, word := range words {
			mark, summary := track.Allowed[i], word+track.Key.String()
			if mark.Grant != nil {
				summary += ", through " + mark.Grant.Binding.String()
			}
			events = append(events, (&evidence.Remark{Cite: mark.Cite, User: user, Text: summary}).In(verdict.AllowedLane))
		}
	}
	for _, track := range scene.RefusedTo(user) {
		for _, r := range scene.RunsOf(track) {
			events = append(events, r.Evidence(r.End != nil)...)
		}
	}
	return events
}
