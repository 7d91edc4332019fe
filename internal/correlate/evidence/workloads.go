package evidence

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"analyzerd/internal/correlate/facts"
	"analyzerd/internal/correlate/tolerance"
	"analyzerd/internal/event"
)

// clientIndex finds clients, the earliest first.
type clientIndex struct {
	byUser, byOrigin map[string][]*facts.Client
	byPod            map[event.Ref][]*facts.Client
}

func (v *View) indexClients() *clientIndex {
	all := slices.Values(slices.SortedFunc(v.Clients(), func(a, b *facts.Client) int { return a.First.Compare(b.First) }))
	return &clientIndex{
		byUser:   groupBy(all, func(c *facts.Client) string { return c.Key.User }),
		byOrigin: groupBy(all, func(c *facts.Client) string { return c.Key.Origin() }),
		byPod:    groupBy(all, func(c *facts.Client) event.Ref { return c.Key.PodRef() }),
	}
}

// ClientsOf lists a user's clients, the earliest first.
func (v *View) ClientsOf(user string) []*facts.Client { return v.clients().byUser[user] }

// WorkloadsIn lists what is known of the objects that run a namespace's pods.
func (v *View) WorkloadsIn(namespace string) []*facts.Life {
	var lives []*facts.Life
	for _, kind := range event.WorkloadKinds {
		lives = append(lives, v.LivesIn(kind, namespace)...)
	}
	return lives
}

// AccountOf names the ServiceAccount as which a workload's pods run; "" if no dump shows it.
func AccountOf(workload *facts.Life) string {
	if body := workload.Newest().Object; body != nil && body.Workload != nil {
		return body.Workload.Account
	}
	return ""
}

// workloadOf finds the object after which a pod is named, or nil.
func (v *View) workloadOf(pod event.Ref) (owner *facts.Life) {
	for _, life := range v.WorkloadsIn(pod.Namespace) {
		if NamedAfter(pod.Name, life.Ref) && (owner == nil || len(life.Ref.Name) > len(owner.Ref.Name)) {
			owner = life
		}
	}
	return owner
}

// podSuffixes are what each controller adds to its object's name. Generated parts have no vowels, so that they spell no words.
var podSuffixes = map[event.Kind]*regexp.Regexp{
	event.Deployment:  regexp.MustCompile(`^[^aeiou-]+(-[^-]+)?$`),
	event.DaemonSet:   regexp.MustCompile(`^[^aeiou-]+$`),
	event.StatefulSet: regexp.MustCompile(`^\d+$`),
	event.CronJob:     regexp.MustCompile(`^\d+(-[^-]+)?$`),
}

// NamedAfter reports whether a pod has a name that a workload would give it.
func NamedAfter(pod string, workload event.Ref) bool {
	suffix, found := strings.CutPrefix(pod, workload.Name+"-")
	return found && podSuffixes[workload.Kind].MatchString(suffix)
}

// RunnersOf lists the workloads that are there and may be the one whose pod last made a track's request.
// It is sure of them where the log names the pod, or the account is only ever used by one program.
func (v *View) RunnersOf(track *facts.Track) (runners []*facts.Life, sure bool) {
	account, _ := event.AccountOf(track.Key.User)
	runners, sure = v.WorkloadsIn(account.Namespace), true
	if client := track.Client; client != nil && client.Pod != "" {
		owner := v.workloadOf(client.PodRef())
		sure = owner != nil || !slices.ContainsFunc(runners, func(w *facts.Life) bool { return strings.HasPrefix(client.Pod, w.Ref.Name) })
		runners = slices.DeleteFunc(runners, func(w *facts.Life) bool {
			return w != owner && (owner != nil || !strings.HasPrefix(client.Pod, w.Ref.Name))
		})
	} else if client != nil {
		sure = !slices.ContainsFunc(v.ClientsOf(track.Key.User), func(c *facts.Client) bool { return c.Key.Agent != client.Agent })
	}
	return slices.DeleteFunc(runners, func(w *facts.Life) bool {
		last := w.Last(0, event.AfterLogs, facts.Created, facts.Edited, facts.StatusWritten, facts.Sighted, facts.Deleted, facts.Gone)
		if last == nil || last.Op.Ends() {
			return true
		} else if AccountOf(w) != "" {
			return AccountOf(w) != account.Name || !v.Stands(w.Newest())
		}
		// Only the log shows it, and not its account.
		return (track.Client == nil || track.Client.Pod == "") && w.Ref.Name != account.Name
	}), sure
}

// InUse reports whether an account makes requests, or a workload runs as it.
func (v *View) InUse(user string) bool {
	account, _ := event.AccountOf(user)
	return len(v.AllowedTo(user))+len(v.ClientsOf(user)) > 0 ||
		slices.ContainsFunc(v.WorkloadsIn(account.Namespace), func(w *facts.Life) bool { return AccountOf(w) == account.Name })
}

// Retirement says how the program that last made a track's request was removed or replaced, or nil if it was not.
func (v *View) Retirement(track *facts.Track) *Remark {
	var last event.Time
	for _, marks := range [...][]facts.Mark{track.Allowed, track.Denied, track.Logged} {
		if len(marks) > 0 {
			last = max(last, marks[len(marks)-1].Time)
		}
	}
	client := v.Client(track.Client)
	if client != nil {
		last = max(last, client.Last.Time)
	}
	return v.retirement(track.Key.User, client, last)
}

// retirement takes the last sign of life of a user's program. Its client may be nil.
func (v *View) retirement(user string, client *facts.Client, last event.Time) *Remark {
	account, isAccount := event.AccountOf(user)
	if !isAccount {
		return nil
	}
	alive := &Run{Period: Period{Last: last}}
	end := v.RemovedDuring(event.Ref{Kind: event.Namespace, Name: account.Namespace}, alive)
	var owner *facts.Life
	if client != nil {
		pod := client.Key.PodRef()
		// A CronJob outlives its pods.
		if owner = v.workloadOf(pod); owner == nil || owner.Ref.Kind != event.CronJob {
			end = Earliest(end, v.RemovedDuring(pod, alive))
		}
		end = Earliest(end, v.successor(client, last))
	}
	for _, workload := range v.WorkloadsIn(account.Namespace) {
		runsAs := AccountOf(workload)
		if owner != nil && workload != owner || runsAs != "" && runsAs != account.Name {
			continue
		}
		// One that is not known to be the program's counts only if that has been silent since.
		if gone := v.RemovedDuring(workload.Ref, alive); gone != nil && (owner != nil || runsAs != "" || last.Sub(gone.Time) <= tolerance.Cleanup) {
			end = Earliest(end, gone)
		}
	}
	return end
}

// successor cites the start of the client that took over from one that has since been silent, or nil.
func (v *View) successor(client *facts.Client, last event.Time) *Remark {
	for _, next := range v.ClientsOf(client.Key.User) {
		together := next.First.Time.Sub(client.First.Time) <= tolerance.Opening
		if !together && next.Key.Agent == client.Key.Agent && last.Sub(next.First.Time) <= tolerance.Cleanup && next.Last.Time > last.Add(-tolerance.Cleanup) {
			return &Remark{next.First, next.Key.User, "a new pod took over"}
		}
	}
	return nil
}

// NewVersion returns the clients before and after the change of version that brought a run's denials, or nil.
func (v *View) NewVersion(r *Run) (old, next *facts.Client) {
	refused := r.Track.Client
	if refused == nil || refused.Version == "" || !v.LogsReadsOf(r.User) {
		return nil, nil
	}
	for _, client := range v.ClientsOf(r.User) {
		switch key := client.Key; {
		case key.Agent != refused.Agent || client.First.Time > r.Lost.Time:
		case key.Version != refused.Version:
			old, next = client, nil
		default:
			next = cmp.Or(next, client)
		}
	}
	if old == nil || next == nil || r.Track.Denied[0].Time < next.First.Time || r.Lost.Time.Sub(next.First.Time) > tolerance.Rollout {
		return nil, nil
	}
	return old, next
}
