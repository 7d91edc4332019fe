package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
)

// message is a committed record. Its key and value lie in the library's pooled pages.
type message struct {
	offset     int64
	time       event.Time
	key, value protocol.Bytes
	// afterGap says that records before this one were deleted unread.
	afterGap bool
}

// read copies the key and value into buffer, and gives their pages back.
func (m *message) read(buffer *[]byte) (key, value []byte) {
	*buffer = drain((*buffer)[:0], m.key)
	split := len(*buffer)
	*buffer = drain(*buffer, m.value)
	return (*buffer)[:split], (*buffer)[split:]
}

func drain(to []byte, from protocol.Bytes) []byte {
	if from == nil {
		return to
	}
	defer from.Close()
	start, size := len(to), from.Len()
	to = slices.Grow(to, size+len("\n"))[:start+size]
	_, _ = io.ReadFull(from, to[start:]) // It is in memory.
	return to
}

// page is the answer to one fetch.
type page struct {
	messages []message
	// next is the offset to fetch next, and end the one past the last committed record.
	next, end int64
	// jump is set, and messages is empty, if the offset asked for was not in the log.
	jump *jump
	time time.Time
}

// jump is a move to the start of the log, from an offset that expired or lies past its end.
type jump struct{ from, to int64 }

// fromStart is the offset of a partition that has never been read.
const fromStart = -1

// fetch reads from offset, and waits at most wait for a first message.
func (c *client) fetch(ctx context.Context, p partition, offset int64, size int, wait time.Duration) (page, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.RequestTimeout)
	defer cancel()
	response, err := c.Transport.RoundTrip(ctx, c.API.Addr, &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, IsolationLevel: int8(kafkago.ReadCommitted),
		MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: int32(size),
		Topics: []fetch.RequestTopic{{Topic: p.Topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(p.ID), FetchOffset: max(0, offset), PartitionMaxBytes: int32(size),
			CurrentLeaderEpoch: -1, LogStartOffset: -1,
		}}}},
	})
	if err != nil {
		return page{}, c.Explain(err)
	}
	topics := response.(*fetch.Response).Topics
	if len(topics) == 0 || len(topics[0].Partitions) == 0 {
		return page{}, fmt.Errorf("the broker gave no answer: %w", kafkago.Error(response.(*fetch.Response).ErrorCode))
	}
	switch answer := &topics[0].Partitions[0]; kafkago.Error(answer.ErrorCode) {
	case 0:
		return unpack(answer, max(0, offset))
	case kafkago.OffsetOutOfRange:
		return c.jump(ctx, p, offset)
	default:
		return page{}, kafkago.Error(answer.ErrorCode)
	}
}

func (c *client) jump(ctx context.Context, p partition, offset int64) (page, error) {
	first, err := c.offsetAt(ctx, p, kafkago.FirstOffset)
	if err != nil {
		return page{}, err
	}
	end, err := c.offsetAt(ctx, p, kafkago.LastOffset)
	if err != nil {
		return page{}, err
	}
	if first <= offset && offset <= end { // A new leader had not caught up.
		return page{}, kafkago.OffsetOutOfRange
	}
	return page{next: first, end: end, jump: &jump{offset, first}, time: time.Now()}, nil
}

// unpack keeps the records from offset on, without transaction markers and aborted records.
func unpack(answer *fetch.ResponsePartition, offset int64) (page, error) {
	result := page{next: offset, end: answer.LastStableOffset, time: time.Now()}
	if result.end < 0 {
		result.end = answer.HighWatermark
	}
	stream, _ := answer.RecordSet.Records.(*protocol.RecordStream)
	if stream == nil {
		return result, nil
	}
	aborted := answer.AbortedTransactions
	gap := false
	for _, batch := range stream.Records {
		wanted, base, marked := true, int64(-1), int64(-1)
		switch b := batch.(type) {
		case *protocol.ControlBatch:
			wanted, base, marked = false, b.BaseOffset, b.ProducerID
		case *protocol.RecordBatch:
			base = b.BaseOffset
			wanted = !b.Attributes.Transactional() || !slices.ContainsFunc(aborted, covers(b.ProducerID, base))
		}
		for {
			r, err := batch.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return page{}, err
			}
			m := message{offset: r.Offset, time: event.At(r.Time), key: r.Key, value: r.Value}
			gap = gap || r.Offset > result.next
			if wanted && r.Offset >= result.next {
				m.afterGap, gap = gap, false
				result.messages = append(result.messages, m)
			} else if key, _ := m.read(new([]byte)); marked >= 0 && isAbortMarker(key) {
				aborted = slices.DeleteFunc(aborted, covers(marked, base))
			}
			result.next = max(result.next, r.Offset+1)
		}
		result.next = max(result.next, base+1)
	}
	// Compaction leaves batches whose last offsets are gone, and the library hides their length.
	if result.next == offset && offset < result.end {
		result.next++
	}
	result.end = max(result.end, result.next)
	return result, nil
}

// covers matches the transactions of a producer that began at or before an offset.
func covers(producer, offset int64) func(fetch.ResponseTransaction) bool {
	return func(t fetch.ResponseTransaction) bool { return t.ProducerID == producer && t.FirstOffset <= offset }
}

func isAbortMarker(key []byte) bool { return len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == 0 }
