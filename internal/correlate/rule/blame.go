package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// This file holds the words that the rules about lost objects share.

const lossUnseen = "The write that took an object or a permission away is not in this input. Collect the audit logs of every API server, back to the install. " + evidence.AuditAdvice

// citeSuspects puts every write that may have done it on the timeline.
func (scene Scene) citeSuspects(s *symptom.Symptom, blame *evidence.Blame) {
	for i := range blame.Suspects {
		suspect := &blame.Suspects[i]
		s.Cite(verdict.ActorLane, scene.Tell(suspect.Ref.String(), &suspect.Moment))
		s.Rests = append(s.Rests, suspect.Ref)
	}
	if blame.Doubt != "" {
		s.Limits = append(s.Limits, "Nobody is named for a lost permission, because "+blame.Doubt+".")
	} else if len(blame.Suspects) == 0 {
		s.Limits = append(s.Limits, lossUnseen)
	}
}

// deletedBy ends the sentence "it was deleted ...".
func (scene Scene) deletedBy(gone *evidence.Absence, blame *evidence.Blame) string {
	switch culprit := blame.Culprit(); {
	case culprit != nil && culprit.Ref != gone.Ref:
		return fmt.Sprintf("along with its owner %s, which %s deleted", culprit.Ref, scene.Actor(&culprit.Change))
	case culprit != nil:
		return "by " + scene.Actor(&culprit.Change)
	case gone.Deleted != nil && gone.Deleted.User == event.GarbageCollector:
		return "by the garbage collector once its owner was gone, and this input does not show who deleted that"
	}
	return "by someone whom this input does not single out"
}

// recurrence says who will take the thing away again.
func (scene Scene) recurrence(f *verdict.Finding, blame *evidence.Blame) string {
	culprit, it := blame.Culprit(), symptom.Number(f.Objects, "it", "them")
	if culprit == nil {
		if slices.ContainsFunc(blame.Suspects, func(s evidence.Suspect) bool { return s.User == event.GarbageCollector }) {
			return "The garbage collector deleted " + it + " because an ownerReference named an object that was gone, and will again if that reference comes back."
		}
		return "This input does not show who did it, so it may happen again: keep the audit logs of all API servers to find out."
	}
	deed, doing, terms := "delete "+it, "deleting "+it, scene.Installs.Writer(&culprit.Change)
	switch deleted := culprit.Op == facts.Deleted; {
	case terms != nil && deleted:
		return terms.Deletes
	case terms != nil:
		return terms.Edits
	case !deleted:
		deed, doing = "make the same edit", "editing "+it
	}
	user := cmp.Or(culprit.Impersonator, culprit.User)
	if strings.HasPrefix(user, event.AccountPrefix) {
		return fmt.Sprintf("Stop %s from %s, or it will happen again.", event.ShortUser(user), doing)
	}
	return fmt.Sprintf("Ask %s why, so that they or their tools do not %s again.", user, deed)
}

// restore advises to get objects back from a source, and then what to do about whoever took them.
func (scene Scene) restore(source string, blame *evidence.Blame) fix.Adviser {
	return func(f *verdict.Finding, m *fix.Manifest) fix.Advice {
		prevention := scene.recurrence(f, blame)
		return fix.Advice{Now: restoration("Restore", source, f, m) + " " + prevention, Prevention: prevention}
	}
}

// restoration is one sentence on how to get what was lost or never made.
func restoration(verb, source string, f *verdict.Finding, m *fix.Manifest) string {
	var parts, others []string
	for _, object := range f.Objects {
		if !slices.Contains(m.Restored, object) {
			others = append(others, object.String())
		}
	}
	if len(m.Restored) > 0 {
		parts = append(parts, "the "+symptom.Kinds(m.Restored)+" with the manifest below")
	}
	if len(others) > 0 || len(parts) == 0 {
		parts = append(parts, cmp.Or(symptom.Series(others), "what was lost")+" "+source)
	}
	text := verb + " " + strings.Join(parts, ", and ")
	if slices.ContainsFunc(f.Objects, func(o event.Ref) bool { return o.Kind == event.ServiceAccount }) {
		text += ", then restart the account's pods for new tokens"
	}
	if m.Roles != "" {
		text += fmt.Sprintf("; meanwhile the %s below allows what %s is refused", m.Roles, fix.Holder(f))
	}
	return text + "."
}
