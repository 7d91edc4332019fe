package rule

import (
	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/verdict"
)

// joinSiblings moves denials that nothing explains to the finding of a denial that
// plainly shares their cause: a lost `list` takes its `watch` with it.
func joinSiblings(scene Scene, denials []*symptom.Symptom) {
	explained := map[string][]*symptom.Symptom{}
	for _, s := range denials {
		if s.Key.Kind != verdict.MissingPermission && s.Cause.Type != verdict.Unknown && !s.Over() {
			explained[s.Subject] = append(explained[s.Subject], s)
		}
	}
	for _, s := range denials {
		unexplained := s.Cause.Type == verdict.Unknown || s.Cause.Type == verdict.NeverGranted
		if !unexplained || s.Run.Track.Key.Admission || s.Joins != nil {
			continue
		}
		for _, sibling := range explained[s.Subject] {
			if sharesCause(scene, s.Run, sibling) {
				if s.Join(sibling); len(sibling.Repair.Grant) == 0 {
					s.Repair.Grant = nil // What mends the other mends this too.
				}
				break
			}
		}
	}
}

func sharesCause(scene Scene, r *evidence.Run, sibling *symptom.Symptom) bool {
	mine, other := r.Permission, sibling.Run.Permission
	during := r.Start >= sibling.Start.Add(-tolerance.CacheLag) && (sibling.End == nil || r.Start <= sibling.End.Time)
	if !during || mine.Namespace != other.Namespace {
		return false
	}
	if allowed, known := scene.EverAllowed(sibling.Grant.Role, r); known {
		return allowed
	}
	together := r.Start.Sub(sibling.Start) <= scene.Grace
	if mine.Group == other.Group && mine.Resource == other.Resource && mine.Path == other.Path {
		return together || mine.Reads() && other.Reads()
	}
	return together && sibling.Cause.Type == verdict.ScopeWidened && informs(mine)
}
