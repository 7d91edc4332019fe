// Package rule explains what is wrong, one cause a file. A rule is a pure function from evidence to a
// symptom, with its words and its fix beside it. Rules do not call each other, and name no actor themselves.
package rule

import (
	"slices"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
)

// The first rule that explains a case wins, so those with the strongest evidence come first. The last explains anything.
var (
	absenceRules = []func(*Absence) *symptom.Symptom{neverCreated, deletedObject, vanishedObject}
	denialRules  = []func(*Denial) *symptom.Symptom{
		missingAccount, deadToken, rejectedToken, ownerFinalizers, ownerDelete, escalation,
		namespaceDeleted, lostClaim, uninstalled, prunedByUpgrade, overwritten, droppedByRevision, deletedGrant, editedGrant,
		scopeWidened, deniedSinceUpgrade, deniedSinceNewImage, unexplainedLoss, nearMiss, missingRole, neverGranted, unknownDenial,
	}
	latentRules = []func(*Denial) *symptom.Symptom{overwritten, droppedByRevision, deletedGrant, editedGrant}
)

// Scene is all that a rule can ask.
type Scene struct {
	*evidence.View
	Installs *installer.Installs
}

// Explain finds the symptoms of the claims, which must have been examined, and of the runs of denials.
func Explain(scene Scene, runs []*evidence.Run) []*symptom.Symptom {
	var symptoms []*symptom.Symptom
	var absences []*Absence
	for claim := range scene.Installs.Claims {
		for _, gone := range claim.Absences {
			if a := newAbsence(scene, claim, gone); a != nil {
				a.explained = first(absenceRules, a)
				symptoms, absences = append(symptoms, a.explained), append(absences, a)
			}
		}
	}
	for _, survey := range scene.Installs.Surveys {
		symptoms = append(symptoms, survey.Symptoms()...)
	}
	var denials []*symptom.Symptom
	all := newCases(absences, runs)
	for _, r := range runs {
		if d := newDenial(scene, r, all); d != nil {
			denials = append(denials, first(denialRules, d))
		}
	}
	denials = append(denials, stuckWorkloads(scene)...)
	joinAccounts(absences, denials)
	joinSiblings(scene, denials)
	return slices.Concat(symptoms, denials, latentLosses(scene, all, denials))
}

func first[Case Absence | Denial](rules []func(*Case) *symptom.Symptom, c *Case) *symptom.Symptom {
	for _, rule := range rules {
		if s := rule(c); s != nil {
			return s
		}
	}
	panic("the last rule must explain anything")
}
