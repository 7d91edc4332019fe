package report

import (
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

var verdicts = []verdict.Verdict{verdict.Contradicted, verdict.Missing, verdict.Unverified, verdict.Confirmed, verdict.Retired}

type planKey struct {
	cluster string
	plan    verdict.Plan
}

// planClaims are claims of one plan.
type planClaims struct {
	Cluster string
	Plan    verdict.Plan
	Claims  []verdict.Claim
}

// byPlan keeps the order in which plans and their claims come.
func byPlan(claims []verdict.Claim) []planClaims {
	var plans []planClaims
	index := map[planKey]int{}
	for _, c := range claims {
		i, seen := index[planKey{c.Cluster, c.Plan}]
		if !seen {
			i = len(plans)
			index[planKey{c.Cluster, c.Plan}] = i
			plans = append(plans, planClaims{Cluster: c.Cluster, Plan: c.Plan})
		}
		plans[i].Claims = append(plans[i].Claims, c)
	}
	return plans
}

func suspects(r *verdict.Report) []verdict.Claim {
	var found []verdict.Claim
	for _, c := range r.Claims {
		if c.Suspect {
			found = append(found, c)
		}
	}
	return found
}

// doubt says what is held against a plan's suspect claims.
func doubt(claims []verdict.Claim) string {
	return "The plan claims " + count(len(claims), "object") + " that the log does not show being created. That alone proves nothing."
}

// tally reads like "2 missing, 11 confirmed".
func tally(claims []verdict.Claim) string {
	totals := map[verdict.Verdict]int{}
	for _, c := range claims {
		totals[c.Verdict]++
	}
	var parts []string
	for _, v := range verdicts {
		if totals[v] > 0 {
			parts = append(parts, number(totals[v])+" "+string(v))
		}
	}
	return strings.Join(parts, ", ")
}

// claimTotals sums up the plans' steps. One that OLM has not carried out claims nothing.
func claimTotals(steps []verdict.Claim) string {
	claims := slices.DeleteFunc(slices.Clone(steps), func(c verdict.Claim) bool { return isOLMs(c) && !event.Step{Status: c.Claimed}.Claims() })
	noun := "InstallPlan"
	if slices.ContainsFunc(claims, func(c verdict.Claim) bool { return !isOLMs(c) }) {
		noun = "plan"
	}
	text := "No claim was checked."
	if len(claims) > 0 {
		text = fmt.Sprintf("Checked %s of %s: %s.", count(len(claims), "claim"), count(len(byPlan(claims)), noun), tally(claims))
	}
	if rest := len(steps) - len(claims); rest > 0 {
		text += " OLM has not carried out " + count(rest, "step") + "."
	}
	return text
}

// Trouble ranks a plan: 2 if a claim is false, lost or suspect, 1 if one is unverified, or else 0.
func (p planClaims) Trouble() int {
	rank := 0
	for _, c := range p.Claims {
		if c.Suspect || c.Verdict == verdict.Contradicted || c.Verdict == verdict.Missing {
			return 2
		}
		if c.Verdict == verdict.Unverified {
			rank = 1
		}
	}
	return rank
}

func isOLMs(c verdict.Claim) bool { return c.Plan.Installer == "olm" || c.Plan.Installer == "" }
