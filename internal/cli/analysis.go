package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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
	memoryMiB int64
}

func (a *analysisFlags) register(flags *pflag.FlagSet) {
	defaults := correlate.Defaults()
	flags.DurationVar(&a.Grace, "grace", defaults.Grace, "how long something must stay wrong, in event time, before its finding opens")
	flags.DurationVar(&a.ResolveAfter, "resolve-after", defaults.ResolveAfter, "how long denials must have stopped before their finding resolves")
	flags.Int64Var(&a.memoryMiB, "memory-mib", 0, "the memory to stay within, which sizes the tables (default: the container's limit, or else 256 for each cluster)")
	flags.IntVar(&a.Capacity, "capacity", 0, "the most objects, and permissions in use, remembered for each cluster (default: what --memory-mib allows)")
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
	case a.memoryMiB != 0 && (a.memoryMiB < leastMemory/mib || a.memoryMiB > math.MaxInt32):
		return fmt.Errorf("--memory-mib must be between %d and %d", leastMemory/mib, math.MaxInt32)
	case a.Capacity != 0 && a.Capacity < leastCapacity:
		return fmt.Errorf("--capacity must be at least %d", leastCapacity)
	}
	return errors.Join(checkName("--cluster", a.Cluster), checkSubjects(a.Subjects))
}

// budget is the memory to stay within, or 0 if nothing says.
func (a *analysisFlags) budget() int64 { return cmp.Or(a.memoryMiB*mib, containerMemory()) }

// options sizes the tables.
func (a *analysisFlags) options() fleet.Options {
	options, defaults := a.Options, correlate.Defaults()
	if options.Uses = 1; a.Capacity > 0 {
		return options
	}
	options.Capacity, options.Uses = defaults.Capacity, defaults.Uses
	if budget := a.budget(); budget > 0 {
		options.Shared = capacityFor(budget)
		options.Capacity = options.Shared
	}
	return options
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
