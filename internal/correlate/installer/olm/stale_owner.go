package olm

import (
	"encoding/json"
	"fmt"
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Symptoms finds the upgrades that hang because an account still belongs to the replaced CSV.
func (s *survey) Symptoms() []*symptom.Symptom {
	var symptoms []*symptom.Symptom
	for _, plans := range s.plansIn {
		for _, p := range plans {
			for i, c := range p.Claims {
				if c.Ref.Kind != event.ServiceAccount || !c.Answers || p.status.Phase != "Complete" {
					continue
				}
				if h := p.hangOf(c); h != nil {
					twice := slices.ContainsFunc(p.Claims[i+1:], func(o *installer.Claim) bool { return o.Ref == c.Ref && o.App == c.App })
					symptoms = append(symptoms, h.symptom(twice))
				}
			}
		}
	}
	slices.SortFunc(symptoms, func(a, b *symptom.Symptom) int { return facts.CompareRefs(a.Object, b.Object) })
	return symptoms
}

// hang is the evidence that a new CSV waits for an account of the old one's.
type hang struct {
	*plan
	account *installer.Claim
	old     event.Ref
	// csv is empty if the new CSV's body is not known.
	csv facts.Document
	// complaint is the CSV's word for it, and stale the account's own. One may be lacking.
	complaint facts.Cite
	stale     *facts.Change
}

func (p *plan) hangOf(c *installer.Claim) *hang {
	h := &hang{plan: p, account: c, old: csvIn(c.App.Namespace, p.status.Replaces[c.App.Name])}
	operator := p.olm.operatorOf(c.App)
	if operator != nil {
		h.csv, h.old.Name = *p.olm.Life(c.App).Document, operator.Replaces
	}
	h.complaint, h.stale = h.csv.Milestones[OtherOwner+c.Ref.Name], h.staleVersion()
	switch {
	case h.old.Name == "":
	case h.complaint.IsZero():
		if h.stale != nil && operator == nil {
			return h
		}
	case h.stale != nil, h.complaintStands(operator):
		return h
	}
	return nil
}

func (h *hang) adopted(account *event.Object) bool {
	return account != nil && slices.Contains(account.OwnerCSVs, h.account.App.Name)
}

// staleVersion returns the last version of the account that the old CSV owns and the
// new one does not, if the account was like that once the plan had finished.
func (h *hang) staleVersion() *facts.Change {
	var stale *facts.Change
	changes := h.olm.Life(h.account.Ref).History()
	for i := range changes {
		switch change := &changes[i]; {
		case change.Body == nil:
		case slices.Contains(change.Body.OwnerCSVs, h.old.Name) && !h.adopted(change.Body):
			stale = change
		case change.Time <= h.Due:
			stale = nil
		}
	}
	// An audited version from before the plan says nothing if the plan's own write has no body.
	if stale != nil && stale.Time < h.Start && !stale.Watched {
		return nil
	}
	return stale
}

// complaintStands reports whether the CSV's status can be believed without a stale version of the account.
func (h *hang) complaintStands(operator *event.Operator) bool {
	current := operator.Updated > h.Finished && slices.ContainsFunc(operator.Unmet, func(u event.Unmet) bool { return u.OtherOwner })
	return !h.adopted(h.olm.Life(h.account.Ref).Newest().Object) && (current || !waiting(operator))
}

func (h *hang) period() evidence.Period {
	period, csv := evidence.Period{Start: h.Due}, h.account.App
	if h.Finished > 0 && h.Cite.AuditID.IsZero() {
		period.Start = h.Finished
	}
	ends := []*evidence.Remark{h.account.Retired}
	// A CSV that is only marked for deletion still holds the account.
	if h.olm.Life(h.old).First(h.Start, event.AfterLogs, facts.Deleted, facts.Gone) != nil {
		ends = append(ends, h.olm.Removal(h.old, h.Start, h.Start))
	}
	if progressed, ok := h.csv.Milestones[Progressed]; ok {
		ends = append(ends, &evidence.Remark{Cite: progressed, Text: csv.Name + " got past its requirements"})
	}
	for _, change := range h.olm.Life(h.account.Ref).History() {
		if h.stale != nil && change.Time > h.stale.Time && h.adopted(change.Body) {
			ends = append(ends, &evidence.Remark{Cite: change.Cite, User: change.User, Text: "ServiceAccount is now owned by " + csv.Name})
		}
	}
	period.Last, period.End = period.Start, evidence.Earliest(ends...)
	if end := period.End; end != nil {
		period.Lasting = end.Time.Known() && end.Time.Sub(period.Start) >= h.olm.Grace
		return period
	}
	dumped := h.csv.Newest.Object != nil && h.csv.Newest.FromDump() || h.stale != nil && h.stale.Op == facts.Sighted && !h.stale.Watched
	period.Lasting = dumped || max(h.olm.NowFor(period.Start), h.lastSighted(csv)).Sub(period.Start) >= h.olm.Grace
	return period
}

func (h *hang) symptom(listedTwice bool) *symptom.Symptom {
	c, user := h.account, event.AccountUser(h.account.Ref.Namespace, h.account.Ref.Name)
	s := &symptom.Symptom{Period: h.period(), Object: c.Ref, Member: c.Member(), Subject: user, Anchor: user, Seen: h.Finished}
	s.Key, s.Cause = symptom.Key{Kind: verdict.StaleOwner, Plan: h.Name}, verdict.Cause{Type: verdict.Unknown, Time: s.Start.UTC(), Object: c.Ref}
	says, because := "says "+c.Says+": ServiceAccount", ""
	prevention := "Check whether the bundle of " + c.App.Name + " ships that ServiceAccount itself, which would make the next upgrade hang too."
	if listedTwice {
		s.Cause.Type, says = verdict.DuplicateStep, "lists the ServiceAccount twice, as "+c.Says
		because = " The plan has the account's step twice: the one shipped in the bundle shadows the one that OLM generates."
		prevention = "The operator's author must take the ServiceAccount out of the bundle, since OLM makes it from the CSV, or the next upgrade hangs too."
	}
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("The upgrade to %s %s still owned by %s.%s", c.App.Name, symptom.Tense(f, "hangs: its ServiceAccount is", "hung: its ServiceAccount was"), h.old.Name, because)
	}
	s.Advice = func(*verdict.Finding, *fix.Manifest) fix.Advice {
		now := "Make " + c.App.Name + " an owner of the ServiceAccount with the command below, and the upgrade goes on. " + prevention
		return fix.Advice{Now: now, Prevention: prevention, Command: h.adoptCommand()}
	}
	s.Cite(verdict.PlanLane, &evidence.Remark{Cite: h.Cite, Text: "plan " + h.Name.Name + " " + says})
	if !h.complaint.IsZero() {
		s.Cite(verdict.PlanLane, &evidence.Remark{Cite: h.complaint, Text: c.App.Name + " waits: its account is owned by another ClusterServiceVersion"})
	}
	if h.stale != nil {
		s.Cite(verdict.ObjectLane, &evidence.Remark{Cite: h.stale.Cite, User: h.stale.User, Text: "ServiceAccount is owned by " + h.old.Name + " alone"})
	}
	return s
}

// adoptCommand adds an owner. A strategic merge leaves the account's other owners alone.
func (h *hang) adoptCommand() string {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text) // Every string can be encoded.
		return string(encoded)
	}
	account, csv := h.account.Ref, h.account.App
	command := fmt.Sprintf("kubectl patch %s --namespace=%s --patch ", plain.Word("serviceaccount/"+account.Name), plain.Word(account.Namespace))
	patch := fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"%s/v1alpha1","kind":"%s","name":%s,"uid":`, event.OLMGroup, event.CSV, quoted(csv.Name))
	const closing = "}]}}"
	if body := h.csv.Newest.Object; body != nil && body.UID != "" {
		return command + plain.Word(patch+quoted(body.UID)+closing)
	}
	return command + plain.Word(patch+`"`) + `"$(` + symptom.GetCommand(csv) + ` -o jsonpath='{.metadata.uid}')"` + plain.Word(`"`+closing)
}
