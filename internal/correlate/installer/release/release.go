// Package release holds the claims of the installers that apply a list of objects, revision by revision,
// against the evidence. Each such installer gives its own words and habits as an Installer.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"analyzerd/internal/correlate/evidence"
	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/correlate/symptom"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/verdict"
)

// Installer is what sets one such installer apart.
type Installer struct {
	Words installer.Terms
	// Agents maps the user agents of its writes to the name of the program.
	Agents map[string]string
	// Kinds are those of its own documents. Records says that it keeps Helm's too, whose names tell of each run.
	Kinds   []event.Kind
	Records bool
	// Embedded says that other programs run it as a library, under their own user agent.
	Embedded bool
	// Heal makes lost objects again, and Undo goes back to a revision.
	Heal func(*Release) installer.Step
	Undo func(r *Release, revision string) installer.Step
	// Block judges a failure: its cause, whether it often passes, and what to do.
	Block func(*Release, *event.Condition, *installer.Block)
}

// Release is one plan with all its documents.
type Release struct {
	Name verdict.Plan
	// Owner is the object that manages it, where there is one: a fix goes to that.
	Owner facts.Version
	// Says is the document that speaks for it now.
	Says *event.Release

	// documents are those that stand or, if none does, the last that did; the newest first.
	documents []*facts.Plan
	removed   *evidence.Remark
}

// In is the flag for a namespace in a command.
func In(namespace string) string { return plain.Word("--namespace=" + namespace) }

// Read recognises the installer's documents.
func (in *Installer) Read(object *event.Object) (facts.Reading, bool) {
	r := object.Release
	if r == nil || r.Of.Installer != in.Words.ID {
		return facts.Reading{}, false
	}
	reading := facts.Reading{Needs: []event.Ref{object.Ref, {Kind: event.Namespace, Name: object.Namespace}}}
	if r.State != event.Superseded && !r.Elsewhere {
		for _, part := range r.Parts {
			reading.Needs = append(reading.Needs, part.Ref)
		}
	}
	if len(r.Passes) > 0 {
		reading.Pass = facts.Span{First: r.Passes[0].Started, Last: r.Passes[0].Finished.Add(tolerance.Rollout)}
	}
	return reading, true
}

type survey struct {
	*evidence.View
	*Installer
	releases []*Release
	pieces   map[event.Ref]*event.Release
	plans    []*installer.Plan
	apps     map[string][]installer.App
	limits   []string
	// deputies holds the accounts as which it writes for some plan.
	deputies  map[string]bool
	runs      func() []run
	embedders func() map[string][]run
}

// Survey puts the documents of each plan together.
func (in *Installer) Survey(v *evidence.View) installer.Survey {
	s := &survey{View: v, Installer: in, pieces: map[event.Ref]*event.Release{}, apps: map[string][]installer.App{}, deputies: map[string]bool{}}
	s.runs, s.embedders = sync.OnceValue(s.findRuns), sync.OnceValue(s.findEmbedders)
	byName := map[event.Mark][]*facts.Plan{}
	var names []event.Mark
	for _, record := range v.Plans() {
		switch r := record.Newest.Object.Release; {
		case r == nil || r.Of.Installer != in.Words.ID:
		case r.State == event.Piece:
			s.pieces[record.Ref()] = r
			s.idle(record, 0)
		default:
			if byName[r.Of] == nil {
				names = append(names, r.Of)
			}
			byName[r.Of] = append(byName[r.Of], record)
		}
	}
	for _, name := range names {
		r := s.gather(name, byName[name])
		s.releases = append(s.releases, r)
		s.addPlans(r)
	}
	s.dropEchoes()
	return s
}

// dropEchoes takes from rendered manifests what a release's own record claims.
func (s *survey) dropEchoes() {
	for _, manifest := range s.plans {
		if manifest.Unnamed {
			manifest.Claims = slices.DeleteFunc(manifest.Claims, func(echo *installer.Claim) bool {
				return slices.ContainsFunc(s.releases, func(r *Release) bool {
					return r.Name != manifest.Name && slices.ContainsFunc(r.Says.Parts, func(part event.Part) bool { return part.Ref == echo.Ref })
				})
			})
		}
	}
}

func says(record *facts.Plan) *event.Release { return record.Newest.Object.Release }

func passOf(record *facts.Plan) event.Pass {
	if passes := says(record).Passes; len(passes) > 0 {
		return passes[0]
	}
	return event.Pass{}
}

func (s *survey) gather(name event.Mark, records []*facts.Plan) *Release {
	r := &Release{Name: verdict.Plan{Namespace: name.Namespace, Name: name.Name, Installer: name.Installer}, Says: &event.Release{}}
	var gone []*facts.Plan
	for _, record := range records {
		switch removal := s.removal(record.Newest); {
		case says(record).Owns:
			if account := says(record).Account; account != "" {
				s.deputies[account] = true
			}
			if s.idle(record, 0); removal == nil {
				r.Owner = record.Newest
			} else if record.Ref().Kind == event.Extension {
				r.removed = removal // A HelmRelease that is suspended leaves its release behind, so there the records decide.
			}
		case removal == nil:
			r.documents = append(r.documents, record)
		default:
			gone = append(gone, record)
		}
	}
	slices.SortFunc(gone, func(a, b *facts.Plan) int { return cmp.Compare(passOf(b).Started, passOf(a).Started) })
	slices.SortFunc(r.documents, func(a, b *facts.Plan) int { return cmp.Compare(says(b).Number, says(a).Number) })
	// An uninstall deletes the records one by one, so older ones may outlast the one that counts.
	if len(gone) > 0 && (len(r.documents) == 0 || passOf(gone[0]).Started > passOf(r.documents[0]).Started && says(gone[0]).State != event.Attempted) {
		r.documents, r.removed, gone = slices.Insert(r.documents, 0, gone[0]), s.removal(gone[0].Newest), gone[1:]
	}
	for _, record := range gone {
		s.idle(record, s.removal(record.Newest).Time)
	}
	if len(r.documents) > 0 {
		newest := r.documents[0]
		if r.Says = says(newest); r.Says.State == event.Removed && r.removed == nil {
			r.removed = &evidence.Remark{Cite: newest.Newest.Cite, Text: s.Words.Plan + " " + r.Name.Name + " was uninstalled"}
		}
	}
	return r
}

// removal says how a document went, or nil if it stands.
func (s *survey) removal(document facts.Version) *evidence.Remark {
	object := document.Object
	listing := s.Listing(event.RecordsIn(object.Kind), "")
	if s.Stands(document) && (listing == nil || listing.Since <= document.Time || !listing.Lacks(s.Life(object.Ref))) {
		return nil
	}
	since := max(object.Created, 1)
	return cmp.Or(evidence.Earliest(s.Removal(object.Ref, since.Add(tolerance.Rounding), document.Time), s.Removal(event.Ref{Kind: event.Namespace, Name: object.Namespace}, since, document.Time)),
		&evidence.Remark{Cite: document.Cite, Text: object.String() + " no longer exists"})
}

// idle keeps a record that claims nothing until it is spent, or deleted.
func (s *survey) idle(record *facts.Plan, spent event.Time) {
	s.plans = append(s.plans, &installer.Plan{Examiner: &plan{}, Terms: &s.Words, Record: record, Spent: spent})
}

func (s *survey) Terms() *installer.Terms          { return &s.Words }
func (s *survey) Plans() []*installer.Plan         { return s.plans }
func (s *survey) Apps(user string) []installer.App { return s.apps[user] }
func (s *survey) Symptoms() []*symptom.Symptom     { return nil }

// Pruning is nil: what a revision takes away is told by its Revisions, and an uninstall by Apps.
func (s *survey) Pruning(*evidence.Run, *evidence.Loss) *installer.Pruning { return nil }

func (s *survey) Marked(ref event.Ref) bool {
	life := s.Life(ref)
	created, body := life.Last(0, event.AfterLogs, facts.Created), life.Newest().Object
	return created != nil && s.Wrote(created) || body != nil && body.Mark != nil && body.Mark.Installer == s.Words.ID
}

func (s *survey) Coverage() (bool, []string) {
	terms := s.Terms()
	seesPlans := slices.ContainsFunc(s.releases, func(r *Release) bool { return len(r.documents) > 0 && r.documents[0].Ref().Kind != event.Manifest })
	listed := s.Records && s.Listing(event.RecordsIn(event.Secret), "") != nil || !s.Records && s.Listing(s.Kinds[0], "") != nil
	if seesPlans || listed || !s.inUse() {
		return seesPlans, s.limits
	}
	return false, append(s.limits, fmt.Sprintf("No %s of %s's could be read, so nothing shows which objects it installed, or what an earlier revision allowed. Add the output of %s.", terms.Plan, terms.Name, terms.Dump))
}

func (s *survey) inUse() bool {
	if len(s.releases) > 0 {
		return true
	}
	for life := range s.Lives() {
		if life.Ref.Kind.IsBinding() && s.Marked(life.Ref) {
			return true
		}
	}
	return false
}
