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
	header  snapshotHeader
	records []facts.Record
}

// snapshotHeader is the first JSON line. One line for each record follows.
type snapshotHeader struct {
	Version int    `json:"version"`
	Records int    `json:"records"`
	Memory  memory `json:"memory"`
}

// Snapshot copies the state. It is quick; encoding is what takes time.
func (c *Correlator) Snapshot() *Snapshot {
	records, memory := c.store.Records(), c.memory
	memory.Ledger = slices.Clone(memory.Ledger)
	return &Snapshot{header: snapshotHeader{Version: snapshotVersion, Records: len(records), Memory: memory}, records: records}
}

// Encode writes the snapshot in a versioned, uncompressed form.
func (s *Snapshot) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	if err := encoder.Encode(s.header); err != nil {
		return err
	}
	for i := range s.records {
		if err := encoder.Encode(&s.records[i]); err != nil {
			return err
		}
	}
	return nil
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
	for i := range header.Records {
		record, err := decodeRecord(decoder, header.Version)
		if err == nil {
			err = c.store.Load(record)
		}
		if err != nil {
			return nil, fmt.Errorf("the correlator's state is corrupt at record %d of %d: %w", i+1, header.Records, err)
		}
	}
	if header.Version == 1 {
		assumeForgotten(c.store)
	}
	return c, nil
}

func decodeRecord(decoder *json.Decoder, version int) (record facts.Record, err error) {
	if version == 1 {
		var old recordV1
		err = decoder.Decode(&old)
		return old.upgrade(), err
	}
	err = decoder.Decode(&record)
	return record, err
}

// Fork returns an independent copy under another cluster's name.
func (c *Correlator) Fork(cluster string) *Correlator {
	fork := New(cluster, c.options)
	for _, record := range c.store.Records() {
		_ = fork.store.Load(record) // The records of a live store are complete.
	}
	return fork
}
