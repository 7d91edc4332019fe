package rule

import (
	"cmp"
	"slices"
	"strings"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// explanation is what the symptoms of RBAC that bear on a block come to.
type explanation struct {
	lasting, pending bool
	// ended is when the last of those that are over did so.
	ended event.Time
}

func explain(block *installer.Block, others []*symptom.Symptom) (e explanation) {
	for _, s := range others {
		switch {
		case s.Over() || !bearsOn(s, block):
		case s.End != nil:
			e.ended = max(e.ended, s.End.Time)
		case s.Lasting:
			e.lasting = true
		case block.Final && s.Run != nil && s.Last.Sub(block.Since).Abs() <= tolerance.Cleanup:
			s.Lasting, e.lasting = true, true // The installer gave up over this one denial.
		default:
			e.pending = true
		}
	}
	return e
}

func bearsOn(s *symptom.Symptom, block *installer.Block) bool {
	if slices.Contains(block.Needs, s.Object) {
		return true
	}
	return s.Subject != "" && (slices.Contains(block.Accounts, s.Subject) || strings.Contains(block.Why, `"`+s.Subject+`"`))
}

func blockStory(block *installer.Block) symptom.Story {
	present, past := "has failed", "failed"
	switch block.Cause {
	case verdict.UnmetRequirement:
		present, past = "cannot go on", "could not go on"
	case verdict.Unresolved:
		present, past = "cannot be resolved", "could not be resolved"
	}
	return symptom.Story{
		Key:   symptom.Key{Kind: verdict.BlockedInstall, Plan: block.Plan, Object: block.Key},
		Cause: verdict.Cause{Type: block.Cause, Time: block.Since.UTC()},
		Summary: func(f *verdict.Finding) string {
			return block.What + " " + symptom.Tense(f, present, past) + ". " + block.Why
		},
		Advice: func(*verdict.Finding, *fix.Manifest) fix.Advice {
			return fix.Advice{Now: block.Advice, Prevention: "If the install was removed rather than mended, the same may stop the next one."}
		},
	}
}

func signSymptom(block *installer.Block, sign installer.Sign, period evidence.Period, story symptom.Story) *symptom.Symptom {
	name := "blocked " + block.Key.String()
	s := &symptom.Symptom{Period: period, Story: story, Object: sign.Object, Anchor: name, Member: name, Seen: cmp.Or(block.Since, sign.Stated)}
	if period.End == nil {
		s.Rests = []event.Ref{sign.Object}
	}
	s.Cite(verdict.PlanLane, &evidence.Remark{Cite: evidence.DatedAt(sign.Cite, sign.Stated), Text: string(sign.Object.Kind) + " " + sign.Object.Name + " " + sign.Text})
	return s
}
