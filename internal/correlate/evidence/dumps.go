package evidence

import (
	"path"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// OutdatedDump is the limit for a dump that was not believed.
const OutdatedDump = "A dump may be older than the install or the log, so it says nothing of later objects. Take it again: " + DumpCommand + "."

// dump is what its objects tell of a dump's age.
type dump struct {
	// taken is the earliest that it can have been taken.
	taken event.Time
	// stale says that it holds an object which the log shows deleted.
	stale bool
}

// Dumped reports whether a change is a dump's sighting of an object that says when it was made.
func Dumped(change *facts.Change) bool {
	return change != nil && change.Op == facts.Sighted && !change.Watched && change.Body != nil && change.Body.Created.Known()
}

func isStale(life *facts.Life, change *facts.Change) bool {
	return Dumped(change) && life.Last(change.Body.Created.Add(tolerance.Rounding), change.Time, facts.Deleted) != nil
}

// indexDumps goes by source, and by folder too: files of RBAC that lie together were taken together.
func (v *View) indexDumps() map[string]dump {
	dumps := map[string]dump{}
	for life := range v.Lives() {
		look := life.Look
		if !Dumped(look) {
			continue
		}
		source := look.Place.Source
		dumps[source] = dump{max(dumps[source].taken, look.Body.Created), dumps[source].stale || isStale(life, look)}
		if kind := life.Ref.Kind; kind.IsRBAC() || kind == event.ServiceAccount || kind == event.Namespace {
			dumps[folderOf(source)] = dump{taken: max(dumps[folderOf(source)].taken, look.Body.Created)}
		}
	}
	return dumps
}

func folderOf(source string) string {
	folder, _ := path.Split(source)
	return folder + "/"
}

// predates reports whether a dump may have been taken before a time: nothing in it is that new.
func (v *View) predates(source string, due event.Time) bool {
	own := v.dumps()[source]
	if own.stale {
		return own.taken <= due
	}
	taken := max(own.taken, v.dumps()[folderOf(source)].taken)
	return taken > 0 && due.Known() && taken.Add(tolerance.CacheLag) < due
}

// DumpedAfter returns what a write left of an object, where it was the last one before a dump that is shown to be newer; else nil.
func (v *View) DumpedAfter(ref event.Ref, write *facts.Change) *event.Object {
	life := v.Life(ref)
	last := lastWrite(life)
	if last == nil || last.Cite != write.Cite || !Dumped(life.Look) || v.predates(life.Look.Place.Source, write.Time) {
		return nil
	}
	return life.Look.Body
}
