package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"analyzerd/internal/broker"
	"analyzerd/internal/event"
	"analyzerd/internal/feed"
	"analyzerd/internal/record"
)

const (
	// backlogLife is for how long the backlog of a node that has gone silent holds verdicts back.
	backlogLife = time.Hour
	// senderLife is for how long a silent node's resends are still known.
	senderLife = 7 * 24 * time.Hour
)

// intake turns chunks into deliveries that hold each event once, and keeps the ledger.
type intake struct {
	ledger ledger
	// sizes holds each topic's number of partitions, and held those that this process reads.
	sizes map[string]int
	held  map[partition]bool
	// others name the clusters in the partitions that it does not.
	others []broker.Roster

	partial map[string]bool
	// told holds, for each topic, the servers that know of all its gaps.
	told   map[string]map[server]bool
	events []event.Event
	resent int64
}

type server struct{ cluster, node string }

func newIntake(l ledger) *intake {
	return &intake{ledger: l, partial: map[string]bool{}, told: map[string]map[server]bool{}}
}

// take returns what is new in a chunk. The delivery is valid until the next call.
func (in *intake) take(p partition, c *chunk) feed.Delivery {
	a := in.ledger.account(p)
	if c.next == a.Offset && c.jump == nil && c.gap == nil {
		return feed.Delivery{}
	}
	clear(in.events)
	in.events = in.events[:0]
	positions := feed.Positions{}
	if c.jump != nil {
		in.noteJump(p, a, c.jump)
	}
	if c.gap != nil {
		g := *c.gap
		g.From = cmp.Or(g.From, min(a.Reached, g.To))
		in.noteGap(p, g)
	}

	var cluster string
	var s *share
	for i := range c.events {
		e := &c.events[i]
		if s == nil || e.Cluster != cluster {
			cluster, s = e.Cluster, in.enter(a, e.Cluster, c.unkeyed)
		}
		if s != nil && c.first < s.Next {
			continue
		}
		if s != nil && e.Tally != nil && e.Tally.Content == event.AuditLog {
			in.tellGaps(p.Topic, server{e.Cluster, e.Node})
		}
		in.events = append(in.events, *e)
	}

	heard := map[server]*record.Sender{}
	for _, r := range c.records {
		s := in.enter(a, r.Cluster, c.unkeyed)
		if s == nil {
			in.events, _ = new(record.Sender).Take(r, in.events)
			continue
		}
		if c.first < s.Next {
			continue
		}
		sender := s.Senders[r.Node]
		if sender == nil {
			sender = &record.Sender{}
			if _, moved := in.ledger.latestSender(r.Cluster, r.Node); moved != nil {
				sender = moved.Clone()
			}
			s.Senders[r.Node] = sender
			in.review(r.Cluster)
		}
		var resent bool
		if in.events, resent = sender.Take(r, in.events); resent {
			in.resent++
		}
		heard[server{r.Cluster, r.Node}] = sender
	}
	for from, sender := range heard {
		sender.Heard = event.At(time.Now())
		positions[senderKey(p, from.cluster, from.node)] = encode(sender)
	}
	a.Offset, a.Reached = c.next, cmp.Or(c.time, a.Reached)
	positions[p.String()] = encode(a)
	return feed.Delivery{Events: in.events, Positions: positions}
}

// enter returns a cluster's share, after saying whether this process sees only part of the cluster.
// It returns nil once the fleet is full: that is then left to count the events which it refuses.
func (in *intake) enter(a *account, cluster string, unkeyed bool) *share {
	s := a.Clusters[cluster]
	if s == nil && len(a.Clusters) >= event.MaxClusters && !in.ledger.has(cluster) {
		return nil
	}
	if s == nil || unkeyed && !s.Unkeyed {
		s = a.share(cluster)
		s.Unkeyed = unkeyed
		in.review(cluster)
	}
	return s
}

// reviewAll returns, for every cluster, the notice that it is partial or the withdrawal of one.
func (in *intake) reviewAll() []event.Event {
	in.events = nil
	clear(in.partial)
	for _, cluster := range in.ledger.clusters() {
		in.partial[cluster] = in.holdsWhole(cluster) // An imported state may have either, so force a change.
		in.review(cluster)
	}
	return in.events
}

// learn takes the other members' rosters, and returns the notices that they change.
func (in *intake) learn(others []broker.Roster) feed.Delivery {
	in.events = nil
	if !slices.Equal(in.others, others) {
		in.others = others
		for _, cluster := range in.ledger.clusters() {
			in.review(cluster)
		}
	}
	return feed.Delivery{Events: in.events}
}

func (in *intake) review(cluster string) {
	partial := !in.holdsWhole(cluster)
	if partial == in.partial[cluster] {
		return
	}
	in.partial[cluster] = partial
	notice := &event.Notice{Key: "kafka-partial"}
	if partial {
		notice.Partial = true
		notice.Text = "Other members of this analyzer's Kafka group read partitions that may hold events of this cluster, " +
			"so nothing is concluded from what the log lacks. Run one analyzer, or use one topic that is keyed by cluster."
	}
	in.events = append(in.events, event.Event{Cluster: cluster, Notice: notice})
}

// holdsWhole reports whether every partition that may have events of the cluster is read here.
func (in *intake) holdsWhole(cluster string) bool {
	if slices.ContainsFunc(in.others, func(r broker.Roster) bool { return r.Has(cluster) }) {
		return false
	}
	keyedIn := map[string]bool{}
	for p, a := range in.ledger {
		s, size := a.Clusters[cluster], in.sizes[p.Topic]
		if s == nil || size == 0 {
			continue
		}
		if !in.held[p] {
			return false
		}
		keyed, seen := keyedIn[p.Topic]
		keyedIn[p.Topic] = !s.Unkeyed && (keyed || !seen)
	}
	for topic, size := range in.sizes {
		for id := range size {
			if !keyedIn[topic] && !in.held[partition{topic, id}] {
				return false
			}
		}
	}
	return true
}

// noteJump tells each cluster of the partition that it has missed messages.
func (in *intake) noteJump(p partition, a *account, j *jump) {
	for _, cluster := range slices.Sorted(maps.Keys(a.Clusters)) {
		s := a.Clusters[cluster]
		var text string
		switch next := max(s.Next, j.from); {
		case j.to < j.from:
			s.Next = 0
			text = fmt.Sprintf("Kafka partition %s ended before the stored offset %d, as when a topic is made anew, and was read again from its start. Events may be missing or counted twice.", p, j.from)
		case next < j.to:
			text = fmt.Sprintf("Offsets %d to %d of Kafka partition %s expired before they were read, which is a hole in the evidence. Raise the topic's retention.", next, j.to-1, p)
		default:
			continue
		}
		in.events = append(in.events, event.Event{Cluster: cluster, Notice: &event.Notice{Key: "kafka-lost:" + p.String(), Text: text}})
	}
}

// sweep lets go of the nodes that have long been silent.
func (in *intake) sweep(now time.Time) feed.Delivery {
	d := feed.Delivery{Positions: feed.Positions{}}
	for p := range in.held {
		for cluster, s := range in.ledger.account(p).Clusters {
			for node, sender := range s.Senders {
				switch silent := event.At(now).Sub(sender.Heard); {
				case sender.Behind && silent > backlogLife:
					d.Events = append(d.Events, sender.SetBehind(cluster, node, false))
					d.Positions[senderKey(p, cluster, node)] = encode(sender)
				case silent > senderLife:
					delete(s.Senders, node)
					d.Positions[senderKey(p, cluster, node)] = nil
					if home, heir := in.ledger.latestSender(cluster, node); heir != nil {
						heir.Inherit(sender)
						d.Positions[senderKey(home, cluster, node)] = encode(heir)
					} else {
						d.Events = append(d.Events, sender.Withdrawals(cluster)...)
					}
				}
			}
		}
	}
	return d
}
