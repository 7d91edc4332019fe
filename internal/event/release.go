package event

// The installers that keep a Release, as reports name them.
const (
	Helm   = "helm"
	OLMv1  = "olm-v1"
	Flux   = "flux"
	ArgoCD = "argo-cd"
)

// Release is what a document of Helm, OLM v1, Flux or Argo CD says, in the same words for all.
// Of what is installed it holds only kinds, names and RBAC. Its JSON names are stored.
type Release struct {
	// Of is the plan that the document belongs to or, if it Owns one, that it manages.
	Of   Mark `json:"of"`
	Owns bool `json:"owns,omitempty"`
	// Number orders the documents of one plan, where each revision has its own.
	Number int          `json:"number,omitempty"`
	State  ReleaseState `json:"state,omitempty"`
	// Package is the chart or bundle with its version.
	Package string `json:"package,omitempty"`
	// Passes are the revisions that it tells of, the newest first.
	Passes []Pass `json:"passes,omitempty"`
	// Updated is the newest time that the installer states in it.
	Updated Time   `json:"updated,omitempty"`
	Parts   []Part `json:"parts,omitempty"`
	// Pieces name the documents that hold further parts.
	Pieces []Ref `json:"pieces,omitempty"`
	// Changing says that another revision is being applied, so that some parts may be on their way out.
	Changing bool `json:"changing,omitempty"`
	// Retrying says that it is at work, and has for now taken back what it said of a failure.
	Retrying bool `json:"retrying,omitempty"`
	// Failure is why it cannot go on, and Refused the user whom that says was refused.
	Failure *Condition `json:"failure,omitempty"`
	Refused string     `json:"refused,omitempty"`
	// Account is the user as which the installer writes for it, where the document names one.
	Account string `json:"account,omitempty"`
	// Suspended says that it has been told to do nothing, and Heals that it otherwise puts objects back by itself.
	Suspended bool `json:"suspended,omitempty"`
	Heals     bool `json:"heals,omitempty"`
	// Elsewhere says that it installs into another cluster.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Unread says why the parts are not known, as the end of a sentence.
	Unread string `json:"unread,omitempty"`
}

// ReleaseState says whether a document's parts are meant to exist.
type ReleaseState string

const (
	Installed ReleaseState = "installed"
	// Attempted is under way or has failed. It claims nothing, and may be partly applied.
	Attempted  ReleaseState = "attempted"
	Superseded ReleaseState = "superseded"
	Removed    ReleaseState = "removed"
	// Piece only holds parts for another document.
	Piece ReleaseState = "piece"
)

// Pass is the time in which one revision was first applied.
type Pass struct {
	Revision string `json:"revision"`
	Started  Time   `json:"started,omitempty"`
	Finished Time   `json:"finished,omitempty"`
}

// Part is an object that a release lists.
type Part struct {
	Ref
	// Says is the installer's word for it.
	Says string `json:"says,omitempty"`
	// Inferred says that the word does not itself say that it was applied.
	Inferred bool `json:"inferred,omitempty"`
	// Body holds the rules or subjects of a role or a binding, where the document does.
	Body *Object `json:"body,omitempty"`
}

// Mark names a plan, as its installer writes it on the objects that it makes.
type Mark struct {
	Installer string `json:"installer"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// RecordsIn is the kind under which a watch lists the Secrets or ConfigMaps that are an installer's records, and not the others.
func RecordsIn(kind Kind) Kind { return "Release" + kind }
