package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	kafkago "github.com/segmentio/kafka-go"

	"analyzerd/internal/broker"
)

// stateVersion is the form of the state topic that this release writes, and the newest that it reads.
const stateVersion = 1

// pieceOverhead is room in a message for its key, its header line and Kafka's own framing.
const pieceOverhead = 1024

var errNewerState = errors.New("was written by a newer analyzerd; it is left untouched")

// stateTopic stores named blobs of any size in a compacted topic.
//
// A blob is compressed and cut into pieces, keyed "name/slot/index". Writers alternate between
// two slots, so that compaction never destroys the last whole blob for half of a newer one.
type stateTopic struct {
	client    *client
	name      string
	pieceSize int
	log       *slog.Logger

	size int
	// wholeIn says which slot holds each name's last whole blob.
	wholeIn map[string]int
}

// piece is the JSON line that starts each message.
type piece struct {
	Version int `json:"analyzerdState"`
	// Blob is the same random text in all pieces of one blob.
	Blob  string `json:"blob"`
	Index int    `json:"index"`
	Count int    `json:"count"`
}

// open finds the topic, or creates it with as many partitions as the sources have.
func (s *stateTopic) open(ctx context.Context, partitions int) error {
	s.client.Reset()
	sizes, err := s.client.Sizes(ctx, s.name)
	if errors.Is(err, broker.ErrNoTopic) {
		if refused := s.create(ctx, partitions); refused != nil {
			return fmt.Errorf("the state %w, and could not be created: %w", err, refused)
		}
		sizes, err = s.client.Sizes(ctx, s.name)
	}
	if err == nil && s.size == 0 {
		s.warnUnlessCompacted(ctx)
	}
	s.size = sizes[s.name]
	return err
}

func (s *stateTopic) create(ctx context.Context, partitions int) error {
	response, err := s.client.API.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{
		Topic: s.name, NumPartitions: partitions, ReplicationFactor: -1,
		ConfigEntries: []kafkago.ConfigEntry{
			{ConfigName: "cleanup.policy", ConfigValue: "compact"},
			// The newest segment is never compacted, and a new owner reads all of it.
			{ConfigName: "segment.ms", ConfigValue: "600000"},
			{ConfigName: "segment.bytes", ConfigValue: strconv.Itoa(64 << 20)},
		},
	}}})
	if err != nil {
		return s.client.Explain(err)
	}
	if err := response.Errors[s.name]; !errors.Is(err, kafkago.TopicAlreadyExists) {
		return err
	}
	return nil
}

func (s *stateTopic) warnUnlessCompacted(ctx context.Context) {
	response, err := s.client.API.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: s.name, ConfigNames: []string{"cleanup.policy"},
	}}})
	if err != nil || len(response.Resources) == 0 {
		return // The account need not have the right to ask.
	}
	for _, entry := range response.Resources[0].ConfigEntries {
		if entry.ConfigName == "cleanup.policy" && entry.ConfigValue != "compact" {
			s.log.Warn("the state topic should have cleanup.policy=compact, or its snapshots expire", "topic", s.name, "policy", entry.ConfigValue)
		}
	}
}

// placeOf returns where the snapshots of a source partition go.
func (s *stateTopic) placeOf(source partition) partition {
	return partition{s.name, source.ID % s.size}
}

// write stores a blob, and returns its compressed size.
func (s *stateTopic) write(ctx context.Context, to partition, name string, blob []byte) (int, error) {
	packed := zstd.EncodeTo(nil, blob)
	size := s.pieceSize - pieceOverhead
	slot := 1 - s.wholeIn[name]
	header := piece{Version: stateVersion, Blob: rand.Text(), Count: (len(packed) + size - 1) / size}
	for ; header.Index < header.Count; header.Index++ {
		key := fmt.Appendf(nil, "%s/%d/%d", name, slot, header.Index)
		value := append(append(encode(header), '\n'), packed[header.Index*size:min(len(packed), (header.Index+1)*size)]...)
		if err := s.client.Produce(ctx, to.Topic, to.ID, key, value, 0); errors.Is(err, kafkago.MessageSizeTooLarge) {
			return 0, fmt.Errorf("lower --kafka.max-message-bytes to what the state topic allows: %w", err)
		} else if err != nil {
			return 0, err
		}
	}
	s.wholeIn[name] = slot
	return len(packed), nil
}

// read returns the last whole blob, still compressed, of each wanted name in a partition.
func (s *stateTopic) read(ctx context.Context, from partition, wanted func(name string) bool) (map[string][]byte, error) {
	blobs := assembler{whole: map[string][]byte{}, slots: s.wholeIn, begun: map[string]*assembly{}}
	var buffer []byte
	for offset, end := int64(fromStart), int64(-1); end < 0 || offset < end; {
		p, err := s.client.fetch(ctx, from, offset, 2*mostFetch, 0)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", from, err)
		}
		for i := range p.messages {
			key, value := p.messages[i].read(&buffer)
			if err := blobs.add(string(key), value, wanted); err != nil {
				return nil, fmt.Errorf("%s@%d %w", from, p.messages[i].offset, err)
			}
		}
		if offset = p.next; end < 0 || p.end < end {
			end = p.end
		}
	}
	return blobs.whole, nil
}

// assembler joins pieces. Those of a stale and a current owner may interleave.
type assembler struct {
	whole map[string][]byte
	slots map[string]int
	begun map[string]*assembly
}

type assembly struct {
	pieces int
	data   []byte
}

func (a *assembler) add(key string, value []byte, wanted func(string) bool) error {
	parts := strings.Split(key, "/")
	name := strings.Join(parts[:max(0, len(parts)-2)], "/")
	line, data, _ := bytes.Cut(value, []byte("\n"))
	var header piece
	if !wanted(name) {
		return nil
	}
	if intact := json.Unmarshal(line, &header) == nil; header.Version > stateVersion {
		return errNewerState
	} else if !intact || header.Version < 1 {
		return nil // Like a blob that lacks a piece, it is no snapshot.
	}
	if header.Index == 0 {
		a.begun[header.Blob] = &assembly{}
	}
	blob := a.begun[header.Blob]
	if blob == nil || blob.pieces != header.Index {
		return nil
	}
	blob.pieces, blob.data = blob.pieces+1, append(blob.data, data...)
	if blob.pieces == header.Count {
		a.whole[name], a.slots[name] = blob.data, 0
		if parts[len(parts)-2] == "1" {
			a.slots[name] = 1
		}
		delete(a.begun, header.Blob)
	}
	return nil
}
