package facts

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// worth says how hard a table holds on to a record that has not been used lately.
type worth int

const (
	// spent records are of something that is gone.
	spent worth = iota
	expendable
	useful
	// telling records are kept oldest first, so that a flood of them pushes out no earlier one.
	telling
	// vital records are never evicted; the caps on findings and claims bound them.
	vital
)

// sharedMap is a map that several stores may read. Whichever writes to it copies it first.
type sharedMap[K comparable, V any] struct {
	read   map[K]V
	shared bool
}

func (m *sharedMap[K, V]) write() map[K]V {
	if m.read == nil {
		m.read = map[K]V{}
	} else if m.shared {
		m.read = maps.Clone(m.read)
	}
	m.shared = false
	return m.read
}

func (m *sharedMap[K, V]) share() sharedMap[K, V] {
	m.shared = true
	return *m
}

type slot[V any] struct {
	used  uint64
	value V
}

// table holds a bounded number of records. The recently used half always stays, and of the rest the worthiest.
type table[K comparable, V any] struct {
	slots sharedMap[K, *slot[V]]
	// clock counts uses. A record last used by sharedAt may be another store's too, and is copied before it changes.
	clock, sharedAt uint64
	// load is what the records weigh beyond one each.
	load, size, evictAt int
	// passing says that nearly every record soon goes, so the table lets half of them go at once.
	passing bool
	// spare holds the slots of a passing table's evicted records, to be used again.
	spare []*slot[V]

	worth   func(K, *V) worth
	evicted func(K, *V)
	// weigh says as how many a record counts. If it is nil, each is one.
	weigh func(*V) int
	// detach gives a copied record its own lists. It may be nil.
	detach func(*V)
}

// resize takes effect with the next record that is added.
func (t *table[K, V]) resize(size int) {
	// A caller may hold the last two records that it used.
	if size = max(size, 4); size != t.size {
		t.size, t.evictAt = size, size+t.slack(size)
	}
}

func (t *table[K, V]) slack(size int) int {
	if t.passing {
		return size
	}
	return size / 8
}

// shareWith gives another table the same records. Neither sees the other's later changes.
func (t *table[K, V]) shareWith(other *table[K, V]) {
	t.sharedAt = t.clock
	other.slots, other.clock, other.sharedAt, other.load, other.evictAt = t.slots.share(), t.clock, t.clock, t.load, t.evictAt
}

// use returns a record that may be changed, or nil.
func (t *table[K, V]) use(key K) *V {
	s := t.slots.read[key]
	if s == nil {
		return nil
	}
	if s.used <= t.sharedAt {
		s = new(*s)
		if t.slots.write()[key] = s; t.detach != nil {
			t.detach(&s.value)
		}
	}
	t.clock++
	s.used = t.clock
	return &s.value
}

// peek returns a record that must not be changed, or nil.
func (t *table[K, V]) peek(key K) *V {
	if s := t.slots.read[key]; s != nil {
		return &s.value
	}
	return nil
}

// add takes a record over, and returns it as use would.
func (t *table[K, V]) add(key K, value V) *V {
	t.clock++
	var s *slot[V]
	if n := len(t.spare); n > 0 {
		s, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		s = new(slot[V])
	}
	s.used, s.value = t.clock, value
	if t.weigh != nil {
		t.remove(key)
		t.load += t.weigh(&s.value) - 1
	}
	if t.slots.write()[key] = s; t.weight() > t.evictAt {
		t.evict()
	}
	return &s.value
}

func (t *table[K, V]) remove(key K) {
	if t.weigh != nil && t.peek(key) != nil {
		t.load -= t.weigh(t.peek(key)) - 1
	}
	delete(t.slots.write(), key)
}

func (t *table[K, V]) weight() int { return t.len() + t.load }

func (t *table[K, V]) len() int { return len(t.slots.read) }

type ranked[K comparable, V any] struct {
	key   K
	slot  *slot[V]
	used  uint64
	worth worth
}

// byAge lists the keys from the least to the most recently used.
func (t *table[K, V]) byAge() []ranked[K, V] {
	all := make([]ranked[K, V], 0, t.len())
	for key, s := range t.slots.read {
		all = append(all, ranked[K, V]{key: key, slot: s, used: s.used})
	}
	slices.SortFunc(all, func(a, b ranked[K, V]) int { return cmp.Compare(a.used, b.used) })
	return all
}

// evict makes room for many records at once, which pays for looking at all of them.
func (t *table[K, V]) evict() {
	old, excess := t.byAge()[:t.len()-max(2, t.size/2*t.len()/t.weight())], t.weight()-t.size
	for i := range old {
		if old[i].worth = t.worth(old[i].key, &old[i].slot.value); old[i].worth == vital {
			excess--
		}
	}
	for w := spent; w < vital; w++ {
		if w == telling {
			slices.Reverse(old)
		}
		for i := 0; i < len(old) && excess > 0; i++ {
			if old[i].worth == w {
				s, before := old[i].slot, t.weight()
				t.remove(old[i].key)
				excess -= before - t.weight()
				if t.evicted(old[i].key, &s.value); t.passing && s.used > t.sharedAt {
					*s, t.spare = slot[V]{}, append(t.spare, s)
				}
			}
		}
	}
	t.evictAt = max(t.weight(), t.size) + t.slack(t.size)
}

// all yields the records in no particular order. They must not be changed.
func (t *table[K, V]) all() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		for key, s := range t.slots.read {
			if !yield(key, &s.value) {
				return
			}
		}
	}
}

// oldestFirst is all in the order in which a table would take them to be the same.
func (t *table[K, V]) oldestFirst() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		for _, r := range t.byAge() {
			if !yield(r.key, &r.slot.value) {
				return
			}
		}
	}
}

func valuesOf[K comparable, V any](tables ...*table[K, V]) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, t := range tables {
			for _, s := range t.slots.read {
				if !yield(&s.value) {
					return
				}
			}
		}
	}
}

// withRoom makes room for one more. These lists are most of the memory, and stop growing early, so they are not doubled.
func withRoom[T Mark | Change](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return append(make([]T, 0, len(list)+max(2, len(list)/2)), list...)
}
