package installer

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Plan is what makes claims, such as an InstallPlan.
type Plan struct {
	Examiner
	Name   verdict.Plan
	Terms  *Terms
	Record *facts.Plan
	// Cite is the record that makes the claims.
	Cite facts.Cite
	// Start is the earliest that it can have made anything, and by Due every object must have existed.
	Start, Due event.Time
	// Finished is when it says that it was done, or 0.
	Finished event.Time
	Claims   []*Claim
	// Revisions are those that the record tells of.
	Revisions []*Revision
	// Heal has the installer make a lost object again. It is empty if it cannot.
	Heal Step
	// Unnamed says that it is only a rendered manifest, which may be of a plan that is known by its name too.
	Unnamed bool
	// Spent is when a record that claims nothing ceased to be of use, or 0.
	Spent event.Time
}

// Claim is one object of a plan. The installer fills in the first half, and Examine the second.
type Claim struct {
	Plan *Plan
	Ref  event.Ref
	// Says is the installer's word for the object. Claimed says that it means that the object exists, and Fresh that this plan made it.
	Says           string
	Claimed, Fresh bool
	// App is what the object is a part of, and Accounts are the users that the plan makes for that.
	App      event.Ref
	Accounts []string
	// Partner is the binding that the installer generated with this role, or the role with this binding.
	Partner event.Ref
	// Meant is the role or binding as the plan has it, or nil.
	Meant *event.Object
	// Since is from when the object has been claimed, if that is before the plan's Start.
	Since event.Time
	// Labels are all that the installer gives the object; nil if they are not known.
	Labels map[string]string
	// Retired says how the object came to be wanted no more, or is nil.
	Retired *evidence.Remark

	// Answers says that of all claims to the object, findings go under this one.
	Answers bool
	// Moments is only set while the plan is examined: it is most of a judgement's memory.
	Moments  []evidence.Moment
	Proof    *evidence.Moment
	Absences []*evidence.Absence
	// Witness is set where the log should hold the create and does not. Otherwise Blind says why not.
	Witness *Witness
	Blind   string
	Verdict verdict.Verdict
	// Reason names no other user than User.
	Reason, User string
}

// Witness is the part of the audit log that would hold an object's create, had there been one.
type Witness struct {
	// Creates are those of the plan's other objects, by time.
	Creates []evidence.Suspect
	// Closing is the write that makes the claim.
	Closing *facts.Change
}

// Member identifies the claim across judgements.
func (c *Claim) Member() string { return c.Plan.Name.Name + " " + c.Ref.String() }

// Generated reports whether the installer made the role or binding up, as one of a pair.
func (c *Claim) Generated() bool { return c.Partner.Name != "" }

// Label is the object's kind, and its name too if the plan has others of that kind.
func (c *Claim) Label() string {
	if slices.ContainsFunc(c.Plan.Claims, func(o *Claim) bool { return o.Ref.Kind == c.Ref.Kind && o.Ref != c.Ref }) {
		return string(c.Ref.Kind) + " " + c.Ref.Name
	}
	return string(c.Ref.Kind)
}

// Absent returns the absence that has not ended, or nil.
func (c *Claim) Absent() *evidence.Absence {
	if n := len(c.Absences); n > 0 && c.Absences[n-1].Back == nil {
		return c.Absences[n-1]
	}
	return nil
}

// Lied reports whether an absence shows that the object was never stored.
func (c *Claim) Lied(a *evidence.Absence) bool {
	return c.Witness != nil && a == c.Absences[0] && a.Deleted == nil && a.Before == nil
}

// Suspect reports whether only the proof of absence is lacking for a lie.
func (c *Claim) Suspect() bool { return c.Verdict == verdict.Unverified && c.Witness != nil }

// answersBefore chooses among the plans that claim one object: the newest, but of installs in
// different namespaces one that is still there. Starts are whole seconds, so they can tie.
func (c *Claim) answersBefore(other *Claim) bool {
	tied := c.Plan.Start == other.Plan.Start
	switch {
	case (tied || c.App.Namespace != other.App.Namespace || !c.Plan.Terms.Generates || !other.Plan.Terms.Generates) && (c.Retired == nil) != (other.Retired == nil):
		return c.Retired == nil
	case tied:
		return other.Plan.Due < c.Plan.Due
	}
	return other.Plan.Start < c.Plan.Start
}

// Retired returns when the last of a plan's claims was retired or, if it has none, when it was deleted; 0 if it is still of use.
func (p *Plan) Retired(v *evidence.View) event.Time {
	last := p.Spent
	for _, c := range p.Claims {
		if c.Claimed && c.Retired == nil {
			return 0
		} else if c.Claimed {
			last = max(last, c.Retired.Time)
		}
	}
	if deleted := v.Life(p.Record.Ref()).Last(0, event.AfterLogs, facts.Deleted, facts.Gone); last == 0 && deleted != nil {
		return deleted.Time
	}
	return last
}
