package finding

import (
	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// followLatent adds the latent findings that are no longer derived: resolved, or as they were while the input cannot tell.
func (m *Memory) followLatent(v *evidence.View, findings []verdict.Finding) []verdict.Finding {
	var kept []verdict.Finding
	derived := map[string]bool{}
	for _, f := range findings {
		if derived[f.ID] = true; f.State == verdict.Latent {
			f.Repair = verdict.Repair{}
			kept = append(kept, f)
		}
	}
	for _, f := range m.Latent {
		if derived[f.ID] || f.State == verdict.Resolved && event.At(f.ResolvedAt) < m.Horizon || len(kept) >= v.Capacity/10 {
			continue
		}
		if f.State == verdict.Latent && !v.Behind {
			f = lapsed(v, f)
		}
		kept, findings = append(kept, f), append(findings, f)
	}
	m.Latent = kept
	return findings
}

func lapsed(v *evidence.View, f verdict.Finding) verdict.Finding {
	why := "what used it is gone"
	for _, p := range f.Permissions {
		switch answer, _ := v.RBAC().Decide(rbac.Request{User: f.Subject, Permission: p}); answer {
		case rbac.CannotTell:
			return f
		case rbac.Allowed:
			why = "it is allowed again"
		case rbac.Denied:
		}
	}
	f.State, f.ResolvedAt = verdict.Resolved, max(v.Clock, event.At(f.LastSeen)).UTC()
	f.Summary = symptom.Who(&f) + " had lost the right to " + symptom.Permissions(f.Permissions) + ". Nothing was refused, and " + why + "."
	f.Fix = verdict.Fix{Summary: "Nothing is needed now."}
	return f
}
