package facts

import (
	"iter"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// worth says how hard a table holds on to a record that has not been used lately.
type worth int

const (
	expendable worth = iota
	// useful records may fill half of the room for pinned ones.
	useful
	// telling records may fill all of it.
	telling
	// vital records are never evicted; the caps on findings and claims bound them.
	vital
)

// table is an LRU cache that pins, rather than evicts, the records that verdicts rest on.
type table[K comparable, V any] struct {
	recent  *simplelru.LRU[K, *V]
	pinned  map[K]*V
	room    int
	refused int
	worth   func(*V) worth
	evicted func(*V)
	// spare is the record that was evicted last. Using it again spares the collector most of its work.
	spare *V
}

func newTable[K comparable, V any](size int, worth func(*V) worth, evicted func(*V)) *table[K, V] {
	t := &table[K, V]{pinned: map[K]*V{}, room: size / 2, worth: worth, evicted: evicted}
	t.recent, _ = simplelru.NewLRU(max(size, 1), t.pinOrEvict) // It fails only for a size below 1.
	return t
}

func (t *table[K, V]) pinOrEvict(key K, value *V) {
	w := t.worth(value)
	if w == vital || w == telling && len(t.pinned) < t.room || w == useful && len(t.pinned) < t.room/2 {
		t.pinned[key] = value
		return
	}
	t.evicted(value)
	t.spare = value
	if w != expendable {
		// Looking for room is a full scan, so it is paid for by many refusals.
		if t.refused++; t.refused > max(t.room, len(t.pinned))/4 {
			t.release()
		}
	}
}

// release evicts the pinned records that nothing rests on any more.
func (t *table[K, V]) release() {
	t.refused = 0
	for key, value := range t.pinned {
		if t.worth(value) == expendable {
			delete(t.pinned, key)
			t.evicted(value)
		}
	}
}

// use returns a record, or nil, and counts it as recently used.
func (t *table[K, V]) use(key K) *V {
	if value, ok := t.recent.Get(key); ok {
		return value
	}
	value := t.pinned[key]
	if value != nil {
		delete(t.pinned, key)
		t.recent.Add(key, value)
	}
	return value
}

// peek returns a record, or nil, and changes nothing.
func (t *table[K, V]) peek(key K) *V {
	if value, ok := t.recent.Peek(key); ok {
		return value
	}
	return t.pinned[key]
}

// vacant returns a record to overwrite and add.
func (t *table[K, V]) vacant() *V {
	value := t.spare
	if t.spare = nil; value == nil {
		return new(V)
	}
	return value
}

// emptied returns the memory of a vacant record's list, unless a snapshot has it or it is more than most records need.
func emptied[T Mark | Change](list []T, shared bool) []T {
	if shared || cap(list) > 4 {
		return nil
	}
	clear(list)
	return list[:0]
}

func (t *table[K, V]) len() int { return t.recent.Len() + len(t.pinned) }

func (t *table[K, V]) add(key K, value *V) { t.recent.Add(key, value) }

// all yields the pinned records, then the others from least to most recently used.
func (t *table[K, V]) all() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, value := range t.pinned {
			if !yield(value) {
				return
			}
		}
		for _, value := range t.recent.Values() {
			if !yield(value) {
				return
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
