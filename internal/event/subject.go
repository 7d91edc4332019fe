package event

import (
	"path"
	"slices"
	"strings"
)

// AccountPrefix starts the user name of every service account.
const AccountPrefix = "system:serviceaccount:"

// The controllers of Kubernetes that carry out what someone else decided.
const (
	GarbageCollector    = AccountPrefix + "kube-system:generic-garbage-collector"
	NamespaceController = AccountPrefix + "kube-system:namespace-controller"
	RoleAggregator      = AccountPrefix + "kube-system:clusterrole-aggregation-controller"
)

// AccountUser is the user name under which a service account makes requests.
func AccountUser(namespace, name string) string { return AccountPrefix + namespace + ":" + name }

// AccountOf returns the ServiceAccount behind a user name, if it is one.
func AccountOf(user string) (Ref, bool) {
	rest, isAccount := strings.CutPrefix(user, AccountPrefix)
	namespace, name, complete := strings.Cut(rest, ":")
	if !isAccount || !complete {
		return Ref{}, false
	}
	return Ref{Kind: ServiceAccount, Namespace: namespace, Name: name}, true
}

// ShortUser shortens a service account to "namespace/name" and leaves other users as they are.
func ShortUser(user string) string {
	if account, ok := AccountOf(user); ok {
		return account.Namespace + "/" + account.Name
	}
	return user
}

// Subjects holds the glob patterns of the users that are watched besides service accounts.
type Subjects []string

// Watches reports whether findings may be about user.
func (s Subjects) Watches(user string) bool {
	if strings.HasPrefix(user, AccountPrefix) {
		return true
	}
	return user != "" && slices.ContainsFunc(s, func(pattern string) bool {
		matched, _ := path.Match(pattern, user) // Patterns are checked where flags are read.
		return matched || pattern == "*"
	})
}
