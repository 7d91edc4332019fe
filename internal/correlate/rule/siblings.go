package rule

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// joinSiblings moves denials that nothing explains to the finding of a denial that
// plainly shares their cause: a lost `list` takes its `watch` with it.
func joinSiblings(scene Scene, denials []*symptom.Symptom) {
	where := func(s *symptom.Symptom) [2]string { return [2]string{s.Subject, s.Run.Permission.Namespace} }
	explained := map[[2]string][]*symptom.Symptom{}
	for _, s := range denials {
		if s.Run != nil && len(s.Permissions) > 0 && s.Key.Kind != verdict.MissingPermission && s.Cause.Type != verdict.Unknown && !s.Over() {
			explained[where(s)] = append(explained[where(s)], s)
		}
	}
	for _, s := range denials {
		unexplained := s.Cause.Type == verdict.Unknown || s.Cause.Type == verdict.NeverGranted
		if !unexplained || s.Run == nil || s.Run.Track.Key.Admission || s.Joins != nil {
			continue
		}
		for _, sibling := range explained[where(s)] {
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
	if !during {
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

// joinAccounts makes one finding of all that follows from one account's absence:
// the installer's claim leads, or else the tokens that died with it.
func joinAccounts(absences []*Absence, denials []*symptom.Symptom) {
	leads := map[event.Ref][]*symptom.Symptom{}
	for _, a := range absences {
		leads[a.Claim.Ref] = append(leads[a.Claim.Ref], a.explained)
	}
	for _, cause := range []verdict.CauseType{verdict.AccountDeleted, verdict.Deleted, verdict.Unknown} {
		for _, s := range denials {
			account := s.Cause.Object
			if s.Cause.Type != cause || account.Kind != event.ServiceAccount || s.Over() {
				continue
			}
			if at := slices.IndexFunc(leads[account], func(lead *symptom.Symptom) bool { return lead.End == nil || lead.End.Time >= s.Last }); at >= 0 {
				s.Join(leads[account][at])
			} else {
				leads[account] = append(leads[account], s)
			}
		}
	}
}
