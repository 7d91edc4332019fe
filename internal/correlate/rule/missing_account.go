package rule

import (
	"cmp"
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/verdict"
)

// missingAccount explains pods that admission refuses because their ServiceAccount is not there.
func missingAccount(d *Denial) *symptom.Symptom {
	if d.Run.Track.Key.Lacks != facts.Account {
		return nil
	}
	return d.withoutAccount(d.symptom(verdict.MissingObject, verdict.Unknown))
}

// stuckWorkloads finds the same in the status of the Deployments in a dump.
func stuckWorkloads(scene Scene) []*symptom.Symptom {
	var symptoms []*symptom.Symptom
	for _, life := range scene.LivesOf(event.Deployment) {
		shown := life.Newest()
		if shown.Object == nil || shown.Object.Workload == nil || shown.Object.Workload.Stuck == 0 || scene.LastSighted(life.Ref) == 0 {
			continue
		}
		account, since := event.RefTo(event.ServiceAccount, life.Ref.Namespace, shown.Object.Workload.Account), shown.Object.Workload.Stuck
		if account.Name == "" || scene.AccountReturn(account, since) != nil || life.Last(since, event.AfterLogs, facts.Deleted) != nil {
			continue
		}
		user := event.AccountUser(account.Namespace, account.Name)
		s := &symptom.Symptom{Subject: user, Anchor: user, Member: life.Ref.String(), Rests: []event.Ref{life.Ref}}
		s.Key, s.Period = symptom.Key{Kind: verdict.MissingObject, Subject: user}, evidence.Period{Start: since, Last: since, Lasting: true}
		s.Cite(verdict.ObjectLane, &evidence.Remark{Cite: evidence.DatedAt(shown.Cite, since), Text: life.Ref.String() + " says that its pods' ServiceAccount is not found"})
		symptoms = append(symptoms, scene.withoutAccount(s))
	}
	slices.SortFunc(symptoms, func(a, b *symptom.Symptom) int { return cmp.Compare(a.Member, b.Member) })
	return symptoms
}

func (scene Scene) withoutAccount(s *symptom.Symptom) *symptom.Symptom {
	account, _ := event.AccountOf(s.Subject)
	s.Cause, s.Lost, s.Repair.Restore = verdict.Cause{Type: verdict.Unknown, Object: account}, []event.Ref{account}, []event.Object{{Ref: account}}
	why, prevention := "", "Have the chart or manifest make the account along with the workload."
	if gone := scene.AccountAbsence(account, s.Last); gone != nil && gone.Deleted != nil {
		blame := scene.Deleter(gone)
		scene.citeSuspects(s, &blame)
		s.Cause, why = blame.Cause(verdict.Deleted, account), " It was deleted "+scene.deletedBy(gone, &blame)+"."
		prevention = scene.recurrence(&verdict.Finding{Objects: s.Lost}, &blame)
	} else if gone != nil {
		s.Cite(verdict.ObjectLane, scene.Tell(account.String(), gone.Shown))
	}
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("Pods %s be made, because their %s %s there.%s", symptom.Tense(f, "cannot", "could not"), account, symptom.Tense(f, "is not", "was not"), why)
	}
	s.Advice = func(*verdict.Finding, *fix.Manifest) fix.Advice {
		return fix.Advice{Now: "Make the account with the manifest below, or correct the workload's serviceAccountName. " + prevention, Prevention: prevention}
	}
	return s
}
