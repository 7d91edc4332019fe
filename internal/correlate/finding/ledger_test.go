package finding_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"analyzerd/internal/correlate"
	. "analyzerd/internal/correlate/scenetest"
	"analyzerd/internal/event"
	"analyzerd/internal/verdict"
)

// plainID is what the first release called the first finding of the scenes' account.
const plainID = "9c6a283d5cdb"

func listing(resource string) event.Permission {
	return event.Permission{Verb: "list", Resource: resource}
}

func grantFor(resource string) *event.Grant {
	return &event.Grant{Binding: event.Ref{Kind: event.ClusterRoleBinding, Name: resource}, Role: event.Ref{Kind: event.ClusterRole, Name: resource}}
}

// lose plays the deletion of a resource's own binding by its own culprit, a second before the first denial.
func lose(s *Scene, resource string, denials ...float64) {
	s.Allowed(listing(resource), grantFor(resource), denials[0]-3)
	s.Write(denials[0]-1, "taker-of-"+resource, "delete", grantFor(resource).Binding)
	s.Denied(listing(resource), denials...)
}

func mend(s *Scene, resource string, seconds float64) {
	s.Write(seconds, "admin", "create", grantFor(resource).Binding)
	s.Allowed(listing(resource), grantFor(resource), seconds+1)
}

// inOrder lists a scene's events by time, each with a tally that shows the log whole until then.
func inOrder(play func(*Scene)) []event.Event {
	s := &Scene{}
	play(s)
	slices.SortStableFunc(s.Events, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	var events []event.Event
	for _, e := range s.Events {
		events = append(events, event.Event{Time: e.Time, Place: e.Place, Tally: &event.Tally{Content: event.AuditLog, Records: 1, First: At(0)}}, e)
	}
	return events
}

// ids maps each finding's first resource, and the second at which it began, to its id.
type ids map[string]string

func idsOf(t *testing.T, findings []verdict.Finding) ids {
	t.Helper()
	found := ids{}
	for _, f := range findings {
		if slices.Contains(slices.Collect(maps.Values(found)), f.ID) {
			t.Fatalf("two findings have the id %s", f.ID)
		}
		found[fmt.Sprint(f.Permissions[0].Resource, "@", event.At(f.FirstSeen).Sub(At(0)).Seconds())] = f.ID
	}
	return found
}

func replayed(t *testing.T, events []event.Event) ids {
	t.Helper()
	return idsOf(t, CorrelatorOf(events, correlate.Defaults()).Judge(correlate.Conditions{}).Findings)
}

// A daemon does something of its own before each judgement.
type daemon func(*testing.T, *correlate.Correlator) *correlate.Correlator

func steady(_ *testing.T, c *correlate.Correlator) *correlate.Correlator { return c }

func restarting(t *testing.T, c *correlate.Correlator) *correlate.Correlator {
	var saved bytes.Buffer
	if err := c.Snapshot().Encode(&saved); err != nil {
		t.Fatal(err)
	}
	c, err := correlate.Restore("", correlate.Defaults(), &saved)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expiring(t *testing.T, c *correlate.Correlator) *correlate.Correlator {
	c.Expire(time.Minute)
	return restarting(t, c)
}

// followed judges after every event, and returns the last ids and all those of findings that opened.
// It fails if a finding's id changes, or if the id of one that opened goes to another.
func followed(t *testing.T, events []event.Event, before daemon) (last, opened ids) {
	t.Helper()
	c, shown, opened := correlate.New("", correlate.Defaults()), ids{}, ids{}
	for i := range events {
		c.Apply(&events[i])
		c = before(t, c)
		findings := c.Judge(correlate.Conditions{}).Findings
		last = idsOf(t, findings)
		for name, id := range last {
			if shown[name] = cmp.Or(shown[name], id); shown[name] != id {
				t.Fatalf("at %v, %s went from %s to %s", events[i].Time.Sub(At(0)), name, shown[name], id)
			}
			for other := range opened {
				if other != name && opened[other] == id {
					t.Fatalf("at %v, the id of %s passed to %s", events[i].Time.Sub(At(0)), other, name)
				}
			}
		}
		maps.Copy(opened, idsOf(t, slices.DeleteFunc(findings, func(f verdict.Finding) bool { return f.State == verdict.Pending })))
	}
	return last, opened
}

func same(t *testing.T, how string, got, want ids) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", how, got, want)
	}
}

// agreed returns the ids on which replay and every daemon agree.
func agreed(t *testing.T, play func(*Scene)) ids {
	t.Helper()
	events := inOrder(play)
	want := replayed(t, events)
	for how, before := range map[string]daemon{"live": steady, "with restarts": restarting} {
		got, _ := followed(t, events, before)
		same(t, how, got, want)
	}
	return want
}

func TestTwoFindingsKeepTheirIDs(t *testing.T) {
	for name, play := range map[string]func(*Scene){
		"they open in order":      func(s *Scene) { lose(s, "nodes", 10, 50); lose(s, "pods", 20, 60) },
		"the later opens first":   func(s *Scene) { lose(s, "nodes", 10, 200); lose(s, "pods", 20, 60) },
		"the first stays pending": func(s *Scene) { lose(s, "nodes", 10); lose(s, "pods", 20, 60) },
		"they begin at once":      func(s *Scene) { lose(s, "nodes", 10, 200); lose(s, "pods", 10, 60) },
		"one was never allowed":   func(s *Scene) { s.Denied(listing("nodes"), 10, 200); lose(s, "pods", 20, 60) },
		"the first resolves":      func(s *Scene) { lose(s, "nodes", 10, 50); mend(s, "nodes", 55); lose(s, "pods", 20, 60) },
		"one is lost twice":       func(s *Scene) { lose(s, "nodes", 10, 50); mend(s, "nodes", 55); lose(s, "nodes", 100, 150) },
	} {
		t.Run(name, func(t *testing.T) {
			got := agreed(t, play)
			Equal(t, len(got), 2)
			Equal(t, got["nodes@10"], plainID)
		})
	}
}

func TestASoleFindingHasThePlainID(t *testing.T) {
	for name, play := range map[string]func(*Scene){
		"pending":       func(s *Scene) { lose(s, "nodes", 100) },
		"open":          func(s *Scene) { lose(s, "nodes", 100, 150) },
		"resolved":      func(s *Scene) { lose(s, "nodes", 100, 150); mend(s, "nodes", 160) },
		"never allowed": func(s *Scene) { s.Denied(listing("nodes"), 100, 150) },
		"after a pending one cleared": func(s *Scene) {
			lose(s, "pods", 10)
			mend(s, "pods", 15)
			lose(s, "nodes", 100, 150)
		},
	} {
		t.Run(name, func(t *testing.T) { same(t, "replay", agreed(t, play), ids{"nodes@100": plainID}) })
	}
}

// Replay never sees the finding that cleared, so it gives the plain id. The daemon must not change one that it has shown.
func TestAnIDStaysWhenAnEarlierPendingFindingClears(t *testing.T) {
	events := inOrder(func(s *Scene) { lose(s, "pods", 10); lose(s, "nodes", 15, 60); mend(s, "pods", 20) })
	if last, _ := followed(t, events, restarting); len(last) != 1 || last["nodes@15"] == plainID {
		t.Errorf("got %v", last)
	}
}

func TestAnIDStaysWhenAnEarlierFindingComesLate(t *testing.T) {
	events := slices.Concat(inOrder(func(s *Scene) { lose(s, "pods", 20, 60) }), inOrder(func(s *Scene) { s.Denied(listing("nodes"), 10, 70) }))
	last, _ := followed(t, events, restarting)
	Equal(t, len(last), 2)
	Equal(t, last["pods@20"], plainID)
}

func TestAnExpiredIDGoesToNoOther(t *testing.T) {
	events := inOrder(func(s *Scene) {
		for i, resource := range []string{"nodes", "nodes", "pods", "nodes"} {
			from := float64(10 + i*5000)
			lose(s, resource, from, from+40)
			mend(s, resource, from+50)
		}
	})
	last, opened := followed(t, events, expiring)
	Equal(t, len(last), 1)
	same(t, "with expiry", opened, replayed(t, events))
}

func TestABacklogLeavesThePlainIDToWhatLasts(t *testing.T) {
	events := inOrder(func(s *Scene) { lose(s, "pods", 10); lose(s, "nodes", 15, 60); mend(s, "pods", 20) })
	c := correlate.New("", correlate.Defaults())
	for i := range events {
		c.Apply(&events[i])
		c.Judge(correlate.Conditions{Behind: true})
	}
	same(t, "caught up", idsOf(t, c.Judge(correlate.Conditions{}).Findings), ids{"nodes@15": plainID})
}

func TestABacklogKeepsTheOrderOfTwoFindings(t *testing.T) {
	events := inOrder(func(s *Scene) { lose(s, "nodes", 10, 200); lose(s, "pods", 20, 60) })
	c := correlate.New("", correlate.Defaults())
	for i := range events {
		c.Apply(&events[i])
		c.Judge(correlate.Conditions{Behind: true})
	}
	same(t, "caught up", idsOf(t, c.Judge(correlate.Conditions{}).Findings), replayed(t, events))
}

// Nodes are tried once, and share the finding of pods until that resolves.
func TestADenialThatWasNotRepeatedTakesNoOpenedID(t *testing.T) {
	events := inOrder(func(s *Scene) {
		s.Denied(listing("nodes"), 10)
		s.Denied(listing("pods"), 20, 60)
		s.Allowed(listing("pods"), nil, 70)
	})
	c := CorrelatorOf(events[:len(events)-1], correlate.Defaults())
	open := c.Judge(correlate.Conditions{}).Findings
	Equal(t, Brief(open), "open missing-permission unknown")
	c.Apply(&events[len(events)-1])
	after := idsOf(t, c.Judge(correlate.Conditions{}).Findings)
	Equal(t, after["pods@20"], open[0].ID)
	same(t, "replay", replayed(t, events), after)
}

func TestRandomHistoriesKeepTheirIDs(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, clears := rand.New(rand.NewPCG(seed, 0)), seed%2 == 1
			play := func(s *Scene) {
				for _, resource := range []string{"nodes", "pods", "secrets"} {
					from := float64(10 + random.IntN(100))
					for left := 1 + random.IntN(3); left > 0; left-- {
						until := from + float64(30+random.IntN(100))
						if clears && random.IntN(2) == 0 {
							until = from + 5
						}
						if lose(s, resource, from, until); left > 1 || random.IntN(2) == 0 {
							mend(s, resource, until+2)
						}
						from = until + float64(30+random.IntN(100))
					}
				}
			}
			if clears {
				followed(t, inOrder(play), expiring)
			} else {
				agreed(t, play)
			}
		})
	}
}

func TestAFullLedgerKeepsThePlainID(t *testing.T) {
	options := correlate.Defaults()
	options.Capacity = 20
	c, given := correlate.New("", options), map[string]string{}
	for _, e := range inOrder(func(s *Scene) {
		for _, from := range Every(5000, 10, 100_000) {
			lose(s, "nodes", from, from+40)
			mend(s, "nodes", from+50)
		}
	}) {
		c.Apply(&e)
		c.Expire(time.Minute)
		for name, id := range idsOf(t, c.Judge(correlate.Conditions{}).Findings) {
			if given[id] = cmp.Or(given[id], name); given[id] != name {
				t.Fatalf("the id of %s passed to %s", given[id], name)
			}
		}
	}
	Equal(t, len(given), 20)
}
