package release

import (
	"cmp"
	"strings"

	"analyzerd/internal/correlate/installer"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// Blocks lists the failures that releases or their owners state. An owner's word goes before its records'.
func (s *survey) Blocks() (blocks []*installer.Block) {
	for _, r := range s.releases {
		speaker := r.Owner
		if speaker.Object == nil && len(r.documents) > 0 {
			speaker = r.documents[0].Newest
		}
		if speaker.Object == nil || r.removed != nil || speaker.Object.Release.Elsewhere {
			continue
		}
		says := speaker.Object.Release
		key := event.Ref{Kind: event.Kind(s.Words.ID), Namespace: r.Name.Namespace, Name: r.Name.Name}
		// After a failed record, Helm's next attempt is a new one.
		if says.Failure == nil && (says.Retrying || says.State == event.Attempted) {
			blocks = append(blocks, &installer.Block{Key: key, Paused: true})
		}
		if says.Failure == nil || s.overtaken(r, says.Number) {
			continue
		}
		block := &installer.Block{
			Key: key, Cause: verdict.Failed, Plan: r.Name, Since: says.Failure.Since, Why: s.Words.Quote(says.Failure.Message),
			What:  "The install of " + s.Words.Plan + " " + r.Name.String(),
			Signs: []installer.Sign{installer.SignOf(speaker, says.Failure.Since, "says "+cmp.Or(says.Failure.Reason, "failed"))},
		}
		if says.Refused != "" {
			block.Accounts = []string{says.Refused}
		}
		failure := *says.Failure
		// Only the record knows all the values to withhold, and its owner repeats its words.
		if r.Says.Failure != nil && strings.HasSuffix(failure.Reason, "Failed") && failure.Reason != "ArtifactFailed" {
			failure.Message = r.Says.Failure.Message
		}
		if s.Block(r, &failure, block); block.Advice != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
