package correlate

import (
	"encoding/json"
	"maps"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/installer/olm"
	"analyzerd/internal/event"
)

// loadV1 reads all records before it loads any, since later ones complete earlier ones.
func loadV1(store *facts.Store, decoder *json.Decoder, count int) (loaded int, err error) {
	var records []facts.Record
	for len(records) < count {
		var old recordV1
		if err := decoder.Decode(&old); err != nil {
			return len(records), err
		}
		records = append(records, old.upgrade())
	}
	placeMarks(records)
	for i, record := range records {
		if err := store.Load(record); err != nil {
			return i, err
		}
	}
	assumeForgotten(store)
	return count, nil
}

// recordV1 is a record of version 1, which knew OLM's documents by name and kept no note of trimmed writes.
type recordV1 struct {
	facts.Record
	Plan *struct {
		facts.Plan
		Completed facts.Cite `json:"completed"`
	} `json:"plan"`
	Life *struct {
		facts.Life
		CSV *csvV1 `json:"csv"`
	} `json:"life"`
}

type csvV1 struct {
	Newest        facts.Version `json:"newest"`
	OwnerConflict facts.Cite    `json:"ownerConflict"`
	Account       string        `json:"account"`
	Deleting      facts.Cite    `json:"deleting"`
	Progressed    facts.Cite    `json:"progressed"`
}

func (old *recordV1) upgrade() facts.Record {
	record := old.Record
	if old.Plan != nil {
		record.Plan = &old.Plan.Plan
		record.Plan.Milestones = reached(map[string]facts.Cite{olm.Complete: old.Plan.Completed})
	}
	if old.Life != nil {
		record.Life = &old.Life.Life
		if csv := old.Life.CSV; csv != nil {
			milestones := reached(map[string]facts.Cite{olm.Progressed: csv.Progressed, olm.OtherOwner + csv.Account: csv.OwnerConflict})
			if record.Life.Document = (&facts.Document{Newest: csv.Newest, Milestones: milestones}); !csv.Deleting.IsZero() {
				record.Life.Deleting = &csv.Deleting
			}
		}
	}
	return record
}

func reached(milestones map[string]facts.Cite) map[string]facts.Cite {
	maps.DeleteFunc(milestones, func(_ string, cite facts.Cite) bool { return cite.IsZero() })
	return milestones
}

// assumeForgotten fills in what version 1 did not note, at its worst, so that no bystander is named.
func assumeForgotten(store *facts.Store) {
	const keptEdits = 6
	store.Forgotten.Grants = store.Forgotten.Writes
	for life := range store.Lives() {
		var edits []event.Time
		for _, c := range life.Changes {
			if c.Op == facts.Edited && !c.Held {
				edits = append(edits, c.Time)
			}
			if c.Body != nil && c.Body.Deleting > 0 {
				life.Deleting = &facts.Cite{Time: c.Body.Deleting, Place: c.Place, AuditID: c.AuditID}
			}
			life.Suspected = life.Suspected || c.Held
		}
		if len(edits) >= keptEdits && life.Ref.Kind.IsRBAC() {
			life.Trims = []facts.Trim{{Span: facts.Span{Last: edits[0]}}}
		}
		if life.Ref.Kind.IsRBAC() && !life.Cited {
			life.Evicted = store.Forgotten.Writes
		}
	}
}

// placeMarks gives each request the API server of its source, which version 1 stored after the tracks.
func placeMarks(records []facts.Record) {
	nodeOf := map[string]string{}
	for _, record := range records {
		if record.Source != nil {
			nodeOf[record.Source.Name] = record.Source.Node
		}
	}
	for _, record := range records {
		if record.Track == nil {
			continue
		}
		for _, marks := range [...][]facts.Mark{record.Track.Allowed, record.Track.Denied} {
			for i := range marks {
				marks[i].Node = nodeOf[marks[i].Place.Source]
			}
		}
	}
}
