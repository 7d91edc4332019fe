package rule

import (
	"fmt"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

const tokenUnexplained = "Nothing shows why a token is refused. Add the audit log from before the first 401, and the output of " + evidence.DumpCommand + "."

// deadToken explains 401s by the deletion of the account: a token dies with its UID, even if the name is made again.
func deadToken(d *Denial) *symptom.Symptom {
	if d.Run.Track.Key.Lacks != facts.Token {
		return nil
	}
	gone := d.TokenDeath(d.Run)
	if gone == nil {
		return nil
	}
	s, blame, account := d.tokenSymptom(), d.Deleter(gone), gone.Ref
	d.citeSuspects(s, &blame)
	how := "was deleted " + d.deletedBy(gone, &blame)
	now := fmt.Sprintf("Make %s again, with the manifest below or from where it is defined, and restart its pods; or remove them, if they are no longer wanted.", account)
	if s.Cause, s.Lost = blame.Cause(verdict.AccountDeleted, account), []event.Ref{account}; gone.Back != nil {
		s.Cause.Type, how, now = verdict.AccountRecreated, how+", and made again", "Have its pods restart, so that they get new tokens: "+restart(account)+". No grant helps."
		s.Cite(verdict.ObjectLane, d.Return(account.String(), gone))
	} else if s.Repair.Restore = []event.Object{{Ref: account}}; gone.Shown != nil {
		s.Cite(verdict.ObjectLane, d.Tell(account.String(), gone.Shown))
	}
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s 401 for every request: its ServiceAccount %s. A token dies with the account that it was made for.",
			symptom.Who(f), symptom.Tense(f, "gets", "got"), how)
	}
	s.Advice = func(f *verdict.Finding, _ *fix.Manifest) fix.Advice {
		prevention := d.recurrence(f, &blame)
		return fix.Advice{Now: now + " " + prevention, Prevention: prevention}
	}
	return s
}

// rejectedToken covers the other 401s.
func rejectedToken(d *Denial) *symptom.Symptom {
	if d.Run.Track.Key.Lacks != facts.Token {
		return nil
	}
	if d.Run.Client == nil {
		// The pod may be speaking to another cluster, with other credentials than its account's.
		d = new(*d)
		d.Run = new(*d.Run)
		d.Run.User = ""
	}
	s := d.tokenSymptom()
	s.Limits = []string{tokenUnexplained}
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s 401: its token is not accepted. This input does not show why.", symptom.Who(f), symptom.Tense(f, "gets", "got"))
	}
	s.Advice = func(*verdict.Finding, *fix.Manifest) fix.Advice {
		const prevention = "If it comes back, check that the program reads its token file again as that is renewed, and that the cluster's signing keys did not change."
		return fix.Advice{Now: "Have its pods restart, so that they get new tokens. No grant helps. " + prevention, Prevention: prevention}
	}
	return s
}

func (d *Denial) tokenSymptom() *symptom.Symptom {
	s := d.symptom(verdict.RejectedToken, verdict.Unknown)
	if client := d.Run.Client; client != nil {
		accepted := evidence.Remark{Cite: client.Last, User: client.Key.User, Text: "last accepted from the address and user agent that got the 401s"}
		if client.Last.Time > d.Run.Last {
			accepted.Cite, accepted.Text = client.First, "accepted from the address and user agent that got the 401s"
		}
		s.Allowed, s.Rests = []verdict.Evidence{accepted.In(verdict.AllowedLane)}, append(s.Rests, client.Key.PodRef())
	}
	return s
}

func restart(account event.Ref) string {
	return "`kubectl rollout restart deployment/NAME " + plain.Word("--namespace="+account.Namespace) + "`"
}
