package facts

import (
	"hash/maphash"

	"analyzerd/internal/event"
)

// digest stands for a key in a table, which would otherwise hash, store twice and
// have the collector scan up to nine strings for each record. The seed is random, so
// no input can be made to collide, and by chance 64 bits do not.
type digest uint64

var seed = maphash.MakeSeed()

func digestOf(parts ...string) digest {
	var room [256]byte
	text := room[:0]
	for _, part := range parts {
		if part != "" {
			text = append(text, part...)
		}
		text = append(text, byte(len(part)), byte(len(part)>>8))
	}
	return digest(maphash.Bytes(seed, text))
}

func refDigest(ref event.Ref) digest { return digestOf(string(ref.Kind), ref.Namespace, ref.Name) }

// digest leaves Admission out, since those tracks have a table of their own.
func (k *TrackKey) digest() digest {
	return digestOf(k.User, k.Pod, k.Verb, k.Group, k.Resource, k.Subresource, k.Namespace, k.Path, k.Name, string(k.Lacks))
}
