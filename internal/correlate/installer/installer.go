// Package installer says what every installer must answer, and holds their claims against the evidence.
// Each installer has a package below this one, and nothing of it is known elsewhere.
package installer

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/event"
)

// Installer is a program that makes objects and says that they are there.
type Installer interface {
	// Read recognises the installer's own documents as they come in.
	Read(*event.Object) (facts.Reading, bool)
	// Survey begins one judgement.
	Survey(*evidence.View) Survey
}

// Survey is what an installer makes of the facts at one judgement.
type Survey interface {
	Terms() *Terms
	// Plans puts the installer's documents together, with the first half of each Claim filled in.
	Plans() []*Plan
	// Wrote reports whether a write is certainly the installer's own.
	Wrote(*facts.Change) bool
	// Signature names the maker of such a write for a sentence.
	Signature(*facts.Change) string
	// Marked reports whether an object that no known plan claims is the installer's all the same.
	Marked(event.Ref) bool
	// Apps lists what runs, or ran, as a user.
	Apps(user string) []App
	// Pruning says how a lost grant went with what it served, or nil if it did not.
	Pruning(*evidence.Run, *evidence.Loss) *Pruning
	// Symptoms finds the faults that are peculiar to the installer, once the claims have their verdicts.
	Symptoms() []*symptom.Symptom
	// Blocks lists the installs that it says have failed or cannot go on, as things stand now.
	Blocks() []*Block
	// Coverage reports whether its plans can be seen, and what to collect. It is silent where the installer is not in use.
	Coverage() (seesPlans bool, limits []string)
}

// Examiner answers what only the installer can about the claims of one plan.
type Examiner interface {
	// Review adds to the claims' Moments what the installer's own status says of them.
	Review()
	// Excuse settles a claim of which an absence would say nothing, and reports whether it did.
	Excuse(*Claim) bool
	// Wanted reports whether the app is shown to be installed while the object is absent.
	Wanted(*Claim, *evidence.Absence) bool
	// Witness finds the log that would hold the object's create or, as the end of a sentence, why there is none.
	Witness(*Claim) (*Witness, string)
	// Rules returns what a claimed role or binding was to give a user, or nil if that is not known.
	Rules(c *Claim, user string) []rbacv1.PolicyRule
}

// Terms are an installer's own words.
type Terms struct {
	// ID is the report's plan.installer, and Name what a sentence calls the installer.
	ID, Name string
	// Plan is what makes the claims, App what states an app's rules, and Package what its author ships.
	Plan, App, Package string
	// Dump is the command that collects its documents, with the RBAC.
	Dump string
	// Restore ends the sentence "Restore the Role ...".
	Restore string
	// Report says where a fault of the installer itself goes.
	Report string
	// Deletes and Edits say why the installer would take something away again.
	Deletes, Edits string
	// Itself follows "deleted by" the installer, of an object that one of its plans claims.
	Itself string
	// Generates says that it gives each version RBAC of its own, so that no edit of its takes a rule away and no two plans compete.
	Generates bool
	// Guarded says that its plans are read only when asked for, so that to lack them is no fault.
	Guarded bool
}

// App is one installed version of some software.
type App struct {
	// Ref is the object whose deletion uninstalls it, and whose change rolls it out anew.
	Ref event.Ref
	// Owned lists the types of custom resource that it brings.
	Owned []event.OwnerType
	// Upgrade replaced it or, if it is not Replaced, brought it. It may be nil.
	Upgrade  *Upgrade
	Replaced bool
}

// Upgrade is the step from one version to the next. It cites the newer one's arrival.
type Upgrade struct {
	evidence.Remark
	Old, New event.Ref
	Terms    *Terms
	// Asks reports whether the new version asks for what a run is refused. It is nil if its rules are not known.
	Asks func(*evidence.Run) bool
}

// Revision is one application of a plan's objects that followed another.
type Revision struct {
	evidence.Remark
	Plan *Plan
	// Name and Previous read like "revision 3 (cart-1.2.0)".
	Name, Previous string
	// Pass is when it was applied.
	Pass facts.Span
	// Gives and Gave report whether it and the one before allow a run's request. They are nil where the rules are not known.
	Gives, Gave func(*evidence.Run) bool
	// Attempt says that it did not finish, and may not have been applied at all.
	Attempt bool
	// Undo says how to go back. It is empty once another revision has followed.
	Undo Step
}

// Step is a sentence of advice in an installer's own terms, with its command if it has one.
type Step struct{ Advice, Command string }

// Pruning is the removal of a grant along with the app that it served.
type Pruning struct {
	App, Object event.Ref
	// Deleted is nil where only a dump or a watch shows the object gone.
	Deleted *evidence.Moment
	// Upgrade is nil for an uninstall.
	Upgrade *Upgrade
}
