package correlate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"analyzerd/internal/correlate/facts"
)

// snapshotVersion counts the stored forms. Every later release must open each of them.
const snapshotVersion = 3

// Snapshot is a copy of a correlator's state that stays as it is while the correlator moves on.
type Snapshot struct {
	header snapshotHeader
	store  *facts.Store
}

// snapshotHeader is the first JSON line. One line for each record follows.
type snapshotHeader struct {
	Version int    `json:"version"`
	Records int    `json:"records"`
	Memory  memory `json:"memory"`
}

// Snapshot copies the state. It is quick; encoding is what takes time.
func (c *Correlator) Snapshot() *Snapshot {
	return &Snapshot{header: snapshotHeader{Version: snapshotVersion, Records: c.store.Len(), Memory: c.memory}, store: c.store.Copy()}
}

// Encode writes the snapshot in a versioned, uncompressed form.
func (s *Snapshot) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	if err := encoder.Encode(s.header); err != nil {
		return err
	}
	return s.store.Save(func(record *facts.Record) error { return encoder.Encode(record) })
}

// Restore makes a correlator from an encoded Snapshot.
func Restore(cluster string, options Options, r io.Reader) (*Correlator, error) {
	decoder := json.NewDecoder(r)
	var header snapshotHeader
	if err := decoder.Decode(&header); err != nil {
		return nil, fmt.Errorf("the correlator's state is corrupt: %w", err)
	}
	if header.Version > snapshotVersion {
		return nil, fmt.Errorf("the correlator's state has version %d, which is newer than this release reads (%d)", header.Version, snapshotVersion)
	}
	if header.Version < 1 || slices.Contains(header.Memory.Ledger, nil) || !header.Memory.Blocks.Whole() {
		return nil, errors.New("the correlator's state is corrupt: its header is incomplete")
	}
	c := New(cluster, options)
	c.memory = header.Memory
	read := load
	if header.Version == 1 {
		read = loadV1
	}
	if loaded, err := read(c.store, decoder, header.Records); err != nil {
		return nil, fmt.Errorf("the correlator's state is corrupt at record %d of %d: %w", loaded+1, header.Records, err)
	}
	return c, nil
}

func load(store *facts.Store, decoder *json.Decoder, count int) (loaded int, err error) {
	for ; loaded < count; loaded++ {
		var record facts.Record
		if err := decoder.Decode(&record); err != nil {
			return loaded, err
		}
		if err := store.Load(record); err != nil {
			return loaded, err
		}
	}
	return loaded, nil
}
