package cli

import (
	"errors"
	"fmt"
	"path"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"analyzerd/internal/correlate"
	"analyzerd/internal/event"
	"analyzerd/internal/fleet"
)

// analysisFlags are the flags of every command that judges evidence.
type analysisFlags struct {
	fleet.Options
}

func (a *analysisFlags) register(flags *pflag.FlagSet) {
	defaults := correlate.Defaults()
	flags.DurationVar(&a.Grace, "grace", defaults.Grace, "how long something must stay wrong, in event time, before its finding opens")
	flags.DurationVar(&a.ResolveAfter, "resolve-after", defaults.ResolveAfter, "how long denials must have stopped before their finding resolves")
	flags.IntVar(&a.Capacity, "capacity", defaults.Capacity, "the most objects, and permissions in use, remembered for each cluster")
	flags.StringVar(&a.Cluster, "cluster", "", "the cluster's name, for input that does not state one")
	registerSubjects(flags, &a.Subjects)
}

func (a *analysisFlags) check() error {
	const leastCapacity = 100
	switch {
	case a.Grace < 0:
		return errors.New("--grace must not be negative")
	case a.ResolveAfter <= 0:
		return errors.New("--resolve-after must be positive")
	case a.Capacity < leastCapacity:
		return fmt.Errorf("--capacity must be at least %d", leastCapacity)
	}
	return errors.Join(checkName("--cluster", a.Cluster), checkSubjects(a.Subjects))
}

// checkName refuses a name that would come back from stored state, or from Kafka, as another.
func checkName(flag, name string) error {
	if !utf8.ValidString(name) {
		return fmt.Errorf("%s %q is not UTF-8", flag, name)
	}
	return nil
}

func registerSubjects(flags *pflag.FlagSet, subjects *event.Subjects) {
	flags.StringSliceVar((*[]string)(subjects), "subjects", nil, "glob patterns of users to watch besides service accounts, such as 'system:node:*'")
}

func checkSubjects(subjects event.Subjects) error {
	for _, pattern := range subjects {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--subjects %q: %w", pattern, err)
		}
	}
	return nil
}
