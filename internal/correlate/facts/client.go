package facts

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// ClientKey tells the processes of the watched subjects apart, as far as an audit log does.
type ClientKey struct {
	User  string `json:"user"`
	Agent string `json:"agent,omitempty"`
	event.Client
}

// Origin is all that a 401 shows of a client.
func (k *ClientKey) Origin() string { return k.Agent + "/" + k.Version + " at " + k.Address }

// PodRef names the client's pod. Its name is empty if that is not known.
func (k *ClientKey) PodRef() event.Ref {
	account, _ := event.AccountOf(k.User)
	return event.Ref{Kind: podKind, Namespace: account.Namespace, Name: k.Pod}
}

func (k *ClientKey) digest() digest { return digestOf(k.User, k.Agent, k.Address, k.Version, k.Pod) }

// podKind is not followed: only the deletions of clients' pods are kept.
const podKind event.Kind = "Pod"

// Client is one program at one address. It speaks to one API server at a time, so its requests come in
// order, and what a denial learns from those around it relies on that.
type Client struct {
	// Key never changes, and tracks share it.
	Key *ClientKey `json:"key"`
	// First and Last are the ends of its requests.
	First Cite `json:"first"`
	Last  Cite `json:"last"`
	// Listed is its last list, and Started the last time that a watch followed one, as at a program's start.
	Listed  event.Time `json:"listed,omitempty"`
	Started event.Time `json:"started,omitempty"`
	// Recent holds the denials of which its next requests may yet tell more.
	Recent []RecentDenial `json:"recent,omitempty"`
}

// RecentDenial points at a mark.
type RecentDenial struct {
	Key  TrackKey   `json:"key"`
	Time event.Time `json:"time"`
}

// Clients yields every client, in no particular order.
func (s *Store) Clients() iter.Seq[*Client] { return valuesOf(&s.clients) }

// Client returns the record of a key, or nil. The key may be nil.
func (s *Store) Client(key *ClientKey) *Client {
	if key == nil {
		return nil
	}
	return s.clients.peek(key.digest())
}

// noteClient returns nil where the log does not state an address.
func (s *Store) noteClient(mark Mark, r *event.Request) *Client {
	if r.Client == nil {
		return nil
	}
	client := s.callers[r.Client]
	if client == nil || client.Key.User != r.User || client.Key.Agent != r.Agent {
		client = s.clientOn(mark, r)
	}
	if mark.Time < client.First.Time {
		client.First = mark.Cite
	}
	if last := client.Last.Time; mark.Time > last {
		if client.Last = mark.Cite; mark.Time-mark.Time%s.bucket() > last {
			s.clients.use(client.Key.digest())
			s.noteAccepted(mark, client)
		}
	}
	return client
}

func (s *Store) clientOn(mark Mark, r *event.Request) *Client {
	const mostCallers = 1024
	key := ClientKey{r.User, r.Agent, *r.Client}
	client := s.clients.use(key.digest())
	if client == nil {
		client = s.addClient(Client{Key: new(key), First: mark.Cite})
	}
	if s.callers == nil || len(s.callers) >= mostCallers {
		s.callers = map[*event.Client]*Client{}
	}
	s.callers[r.Client] = client
	return client
}

func (s *Store) addClient(client Client) *Client {
	if client.Key.Pod != "" {
		s.clientPods.write()[client.Key.PodRef()]++
	}
	return s.clients.add(client.Key.digest(), client)
}

func (s *Store) forgetClient(_ digest, client *Client) {
	if s.callers = nil; client.Key.Pod == "" {
		return
	}
	pod, counts := client.Key.PodRef(), s.clientPods.write()
	if counts[pod]--; counts[pod] <= 0 {
		delete(counts, pod)
	}
}

func (c *Client) detach() { c.Recent = slices.Clone(c.Recent) }

// clientWorth keeps the client that a 401 may be from, since it makes no more requests.
func (s *Store) clientWorth(_ digest, client *Client) worth {
	if s.admissions.peek(rejectionKey(client.Key).digest()) != nil {
		return telling
	}
	return expendable
}

func rejectionKey(client *ClientKey) *TrackKey {
	return &TrackKey{Pod: client.Origin(), Admission: true, Lacks: Token}
}

func (s *Store) noteRejection(mark Mark, r *event.Request) {
	key := rejectionKey(&ClientKey{Agent: r.Agent, Client: *r.Client})
	s.refuse(*key, mark, event.Logged{Denial: event.Denial{Cause: event.Unauthorized}}, true)
}

// noteAccepted ends a client's 401s.
func (s *Store) noteAccepted(mark Mark, client *Client) {
	if track := s.admissions.use(rejectionKey(client.Key).digest()); track != nil {
		s.Urgent, mark.Name = s.Urgent || track.StillRefused(), ""
		s.mark(track, &track.Allowed, mark)
	}
}

func (s *Store) notePodDeletion(cite Cite, r *event.Request) {
	deletes := r.Verb == "delete" && r.Subresource == "" || r.Subresource == "eviction"
	if pod := (event.Ref{Kind: podKind, Namespace: r.Namespace, Name: r.Name}); deletes && r.Succeeded() && !r.DryRun && s.clientPods.read[pod] > 0 {
		s.noteChange(pod, Change{Cite: cite, Op: Deleted, Writer: Writer{r.User, r.Impersonator}}, nil)
	}
}

func (c *Client) starting(t event.Time) bool {
	return t.Sub(c.First.Time) <= tolerance.Opening || t.Sub(c.Started).Abs() <= tolerance.Opening
}

// await notes a denial, and says what is known already of its circumstances. The client may be nil.
func (c *Client) await(key TrackKey, mark Mark) Mark {
	const mostRecent = 8
	if c == nil {
		return mark
	}
	c.Recent = slices.DeleteFunc(c.Recent, func(d RecentDenial) bool { return d.Key == key })
	c.Recent = append(c.Recent[max(0, len(c.Recent)-mostRecent+1):], RecentDenial{key, mark.Time})
	mark.Opening = c.starting(mark.Time)
	return mark
}

// noteAllowed tells the client's recent denials that it works on, or that it was starting. The client may be nil.
func (s *Store) noteAllowed(c *Client, t event.Time, r *event.Request) {
	switch {
	case c == nil:
		return
	case r.Verb == "list":
		c.Listed = max(c.Listed, t)
	case r.Verb == "watch" && t.Sub(c.Listed).Abs() <= tolerance.StartUp:
		c.Started = max(c.Started, t)
	}
	c.Recent = slices.DeleteFunc(c.Recent, func(d RecentDenial) bool {
		since, track := t.Sub(d.Time), s.denialsOf(&d.Key).use(d.Key.digest())
		if track == nil || since > tolerance.Opening {
			return true
		}
		if mark := LastBefore(track.Denied, d.Time+1); mark != nil && mark.Time == d.Time {
			// A program that is about to exit still gives up its lease, or posts an event.
			mark.WorkedOn = mark.WorkedOn || since > 0 && since < tolerance.Restart && !isRoutine(r.Resource)
			mark.Opening = mark.Opening || c.starting(d.Time)
		}
		return false
	})
}

// isRoutine reports whether every workload writes the resource all day.
func isRoutine(resource string) bool {
	return resource == "leases" || resource == "events" || strings.HasSuffix(resource, "reviews")
}

// noteWork marks the last of each denial in a pod's log before it went on working.
func (s *Store) noteWork(cite Cite, work *event.Work) {
	for _, logged := range work.After {
		key, _ := s.keyOf(&logged)
		track := s.denialsOf(&key).use(key.digest())
		if track == nil {
			continue
		}
		for i := range slices.Backward(track.Logged) {
			if mark := &track.Logged[i]; mark.Time <= cite.Time && mark.Place.Source == cite.Place.Source && mark.Refusal.Pod == logged.Pod {
				mark.WorkedOn = true
				break
			}
		}
	}
}

func isRejection(r *event.Request) bool {
	return r.Code == http.StatusUnauthorized && r.User == "" && r.Client != nil
}
