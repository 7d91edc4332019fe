package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
	"analyzerd/internal/fix"
	"analyzerd/internal/plain"
	"analyzerd/internal/rbac"
	"analyzerd/internal/verdict"
)

// nearMiss names the one mistake in the RBAC that keeps an account from what it never had.
func nearMiss(d *Denial) *symptom.Symptom {
	account, isAccount := event.AccountOf(d.Run.User)
	if !isAccount || !neverHad(d.Run) || d.Loss.Explains() {
		return nil
	}
	miss := d.findNearMiss()
	if miss == nil || d.ShownBefore(miss.Object, account) || miss.Sort == rbac.MissingRole && d.wasDeleted(d.roleOf(miss.Object)) {
		return nil
	}
	s := d.symptom(verdict.MissingPermission, verdict.CauseType(miss.Sort))
	s.Key.Object, s.Cause.Object, s.Lost, s.Mistake = miss.Object, miss.Object, []event.Ref{miss.Object}, verdict.Mistake(miss.Difference)
	if s.Repair = (verdict.Repair{Restore: miss.Apply}); miss.Object.Kind.IsBinding() {
		s.Grant = event.Grant{Binding: miss.Object, Role: d.roleOf(miss.Object)}
	} else if miss.Object.Kind.IsRole() {
		s.Grant.Role = miss.Object
	}
	if miss.Sort != rbac.WrongRule {
		for _, object := range miss.Apply {
			s.Repair.Gives = append(s.Repair.Gives, d.RulesOf(object.RoleRef)...)
		}
	}
	if shown := d.Life(miss.Object).Newest(); shown.Object != nil {
		s.Cite(verdict.ObjectLane, &evidence.Remark{Cite: shown.Cite, Text: fmt.Sprintf("%s has %s: %s, where it needs %s", miss.Object, miss.Field, miss.Was, miss.ShouldBe)})
	}
	s.Summary = func(f *verdict.Finding) string {
		return fmt.Sprintf("%s %s %s.", miss.Sentence, symptom.Cannot(f), symptom.Permissions(f.Permissions))
	}
	s.Advice = correct(miss, d.Installs.Owner(miss.Object))
	return s
}

func neverHad(r *evidence.Run) bool {
	return r.Refusal.Cause == event.RBAC && !r.Refusal.ScopeUnknown && (r.Before == nil || r.OtherName)
}

// findNearMiss looks for one mistake behind all of the account's lasting denials. A role can have
// several wrong rules, so failing that it looks for one behind those of the same resource.
func (d *Denial) findNearMiss() *rbac.NearMiss {
	r := d.Run
	together := slices.DeleteFunc(slices.Clone(d.runs[r.User]), func(other *evidence.Run) bool {
		overlaps := (r.End == nil) == (other.End == nil) && (r.End == nil || other.Start <= r.End.Time && r.Start <= other.End.Time)
		return !neverHad(other) || !overlaps || r.Lasting && !other.Lasting
	})
	if miss := d.search(together); miss != nil || len(together) == 1 {
		return miss
	}
	alike := slices.DeleteFunc(together, func(other *evidence.Run) bool { return other.Permission.Target() != r.Permission.Target() })
	if miss := d.search(alike); miss != nil && miss.Sort == rbac.WrongRule {
		return miss
	}
	return nil
}

func (d *Denial) search(runs []*evidence.Run) *rbac.NearMiss {
	const mostRequests = 200
	if len(runs) > mostRequests {
		return nil
	}
	var refused []rbac.Request
	known, key := rbac.Known{Exists: d.InUse, InUse: d.InUse}, ""
	for _, r := range runs {
		refused, known.Absent, key = append(refused, r.Request()), append(known.Absent, r.Refusal.Missing...), key+fmt.Sprintf("%p", r)
	}
	miss, searched := d.misses[key]
	if !searched {
		if found, ok := d.RBACDuring(d.Run).NearMiss(d.Run.User, refused, known); ok {
			miss = &found
		}
		d.misses[key] = miss
	}
	return miss
}

func (d *Denial) roleOf(binding event.Ref) event.Ref {
	return cmp.Or(d.Life(binding).Newest().Object, &event.Object{}).RoleRef
}

// wasDeleted tells a role that was lost from one that a binding never found.
func (d *Denial) wasDeleted(role event.Ref) bool {
	return d.Life(role).First(0, d.Run.Last, facts.Deleted, facts.Sighted) != nil
}

// correct advises on the mistaken object. Its owner is nil if no installer made it.
func correct(miss *rbac.NearMiss, owner *installer.Terms) fix.Adviser {
	atSource := "Correct the chart or file that it comes from too, or the next rollout brings the mistake back."
	if owner != nil {
		atSource = fmt.Sprintf("%s made this object and will bring the mistake back, so have the %s corrected too.", owner.Name, owner.Package)
	}
	return func(*verdict.Finding, *fix.Manifest) fix.Advice {
		advice := fix.Advice{Prevention: atSource}
		var commands []string
		for _, ref := range miss.Delete {
			commands = append(commands, strings.Replace(symptom.GetCommand(ref), " get ", " delete ", 1))
		}
		switch advice.Command = strings.Join(commands, " && "); {
		case miss.Sort == rbac.DefaultAccount:
			advice.Now = fmt.Sprintf("Set `serviceAccountName: %s` in the workload's pod template. Give nothing to \"default\": every pod of the namespace would have it.", plain.Word(miss.ShouldBe))
			return advice
		case commands != nil:
			advice.Now = "Delete the binding with the command below, since its roleRef and kind cannot be edited, and then apply the manifest."
		default:
			advice.Now = "Apply the manifest below."
		}
		advice.Now = fmt.Sprintf("Change %s from %s to %s. %s %s", miss.Field, miss.Was, miss.ShouldBe, advice.Now, atSource)
		return advice
	}
}
