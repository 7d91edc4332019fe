// Package tolerance defines how far apart in time things may be and still belong together.
// Each value has a test on both sides of it, in the correlator's tolerance_test.go.
package tolerance

import "time"

// The order of events.
const (
	// InFlight is how long after a request was received a write can still change its answer.
	InFlight = 250 * time.Millisecond
	// Propagation is how long a healthy API server's authorizer takes to hear of a write.
	Propagation = time.Second
	// CacheLag is how long a busy authorizer, a watch or a controller may still show what was before a write.
	CacheLag = 5 * time.Second
	// SlowAnswer is how long after a write took effect it may be answered, and so logged.
	SlowAnswer = 5 * time.Second
	// Failover is how long a controller may do nothing while another copy of it takes over its lease and starts.
	Failover = 30 * time.Second
	// ClockSkew is how far apart the clocks of two machines of one cluster may be.
	ClockSkew = 5 * time.Second
	// Rounding is the precision of the times in an object; audit events have microseconds.
	Rounding = time.Second
	// Disorder is how late a record may come and still find its place: a minute, and one bucket of marks.
	Disorder = 70 * time.Second
)

// API servers and their logs.
const (
	// LeasePause is how long an idle API server's log may pause: it renews its lease every ten seconds.
	LeasePause = 15 * time.Second
	// Serving is how long before and after its log an API server is taken to be running.
	Serving = 24 * time.Hour
	// AuthorizerLoad is how long a starting API server answers before it has listed the roles and bindings.
	AuthorizerLoad = 30 * time.Second
	// BusyPause is the pause after a busy log past which a few records are strays, dated wrongly.
	BusyPause = 2 * time.Minute
	// SparsePause is the same for a sparse log, and for a request dated ahead of all logs.
	SparsePause = 30 * time.Minute
	// FullList is how long a watch's first full list may take to arrive.
	FullList = time.Minute
	// DumpSpread is how far apart the dumps of one collection are written.
	DumpSpread = 5 * time.Minute
)

// Workloads.
const (
	// StartUp is how long a process takes to make its first requests, in no fixed order.
	StartUp = 2 * time.Second
	// Opening is how long a process is still starting, and may try out what it can do without.
	Opening = 30 * time.Second
	// Restart is the kubelet's shortest wait before it starts a failed container again.
	Restart = 10 * time.Second
	// Retry is the longest pause of a program that keeps trying: client-go's is a minute.
	Retry = 75 * time.Second
	// Nightly is the longest pause between the runs of a job that are held together.
	Nightly = 25 * time.Hour
	// WatchLife is the longest that an API server keeps a watch open: twice its --min-request-timeout.
	WatchLife = time.Hour
	// TokenCache is how long an API server still accepts a dead token: ten seconds, and its own cache's lag.
	TokenCache = 15 * time.Second
	// Cleanup is how long after an owner's deletion its objects are collected.
	Cleanup = 2 * time.Minute
	// Lingering is how long pods, or a namespace, may take to terminate.
	Lingering = 10 * time.Minute
	// Rollout is how long after an upgrade the new version makes its first requests.
	Rollout = 15 * time.Minute
)
