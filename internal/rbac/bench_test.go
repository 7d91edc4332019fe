package rbac

import (
	"fmt"
	"testing"
)

// crowd has 50,000 bindings. All its accounts share a name, and one more is bound in every namespace.
func crowd() objects {
	all := objects{role("reader", readPods), role("nodes", rule("list", "", "nodes")), binding("router", "nodes", sa("default/router"))}
	for i := range 12_500 {
		team := fmt.Sprint("team-", i)
		manager := sa(team + "/manager")
		all = append(all, account(team+"/manager"), role(team+"/own", readPods),
			binding(team, "reader", manager), binding(team+"/own", team+"/own", manager),
			binding(team+"/staff", "reader", group(team).subject()), binding(team+"/scrape", "reader", sa("metrics/scraper")))
	}
	return all
}

func BenchmarkNewSet(b *testing.B) {
	all := crowd()
	for b.Loop() {
		NewSet(all, Complete)
	}
}

func BenchmarkDecide(b *testing.B) {
	set := NewSet(crowd(), Complete)
	for want, text := range map[Answer]string{Allowed: "list pods team-7000", Denied: "list secrets team-7000"} {
		r := ask(text)
		r.User = "system:serviceaccount:metrics:scraper"
		b.Run(string(want), func(b *testing.B) {
			for b.Loop() {
				if got, _ := set.Decide(r); got != want {
					b.Fatal(got)
				}
			}
		})
	}
}

func BenchmarkNearMiss(b *testing.B) {
	all, refused := crowd(), []Request{ask("list nodes")}
	find := func(b *testing.B, set *Set) {
		if _, ok := set.NearMiss(router, refused, Known{}); !ok {
			b.Fatal("none found")
		}
	}
	b.Run("with NewSet", func(b *testing.B) {
		for b.Loop() {
			find(b, NewSet(all, Complete))
		}
	})
	b.Run("further", func(b *testing.B) {
		set := NewSet(all, Complete)
		find(b, set)
		for b.Loop() {
			find(b, set)
		}
	})
}

// An account among 12,500 namesakes is refused what nothing nearly allows, as most are.
func BenchmarkNoNearMiss(b *testing.B) {
	set, refused := NewSet(crowd(), Complete), []Request{ask("list secrets team-7000")}
	set.leads()
	for b.Loop() {
		if miss, ok := set.NearMiss("system:serviceaccount:team-7000:manager", refused, Known{}); ok {
			b.Fatal(miss.Sentence)
		}
	}
}
