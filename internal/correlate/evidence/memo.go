package evidence

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/event"
)

// Memo holds answers that are asked for again and again, as when one role serves a thousand accounts. They must not be changed.
type Memo[K comparable, V any] map[K]V

// Of returns the answer for a key, which it works out the first time.
func (m *Memo[K, V]) Of(key K, answer func() V) V {
	value, known := (*m)[key]
	if !known {
		if value = answer(); *m == nil {
			*m = Memo[K, V]{}
		}
		(*m)[key] = value
	}
	return value
}

type memos struct {
	livesIn   Memo[event.Kind, map[string][]*facts.Life]
	usesOf    Memo[event.Ref, []inUse]
	allowedTo Memo[string, []*facts.Track]
	// unpacked counts the tracks in allowedTo.
	unpacked    int
	clusterWide Memo[string, map[event.Permission][]*facts.Track]
	reads       Memo[string, bool]
	grants      Memo[string, []event.Grant]
	rebuilt     Memo[event.Ref, *event.Object]
	rules       Memo[event.Ref, []rbacv1.PolicyRule]
	moments     Memo[event.Ref, []Moment]
}
