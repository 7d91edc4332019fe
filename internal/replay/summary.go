package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/parse"
	"analyzerd/internal/source/files"
)

const (
	unrelated = "it is not an audit log, a pod log or a dump of RBAC or of installs"
	// mostNamed is how many files of one sort a message names; the rest are counted.
	mostNamed = 20
)

// Summary says what became of the input's files.
type Summary struct {
	// Records counts the audit events, log lines and objects that were understood.
	Records int64
	// Skipped counts the files that held nothing to read.
	Skipped int64

	// faults holds the files that could not be read to their end, and unused those that gave
	// nothing although they were named or looked promising. Both stop at mostNamed.
	faults     []fault
	faultCount int64
	unused     []string

	// bare counts the refusals that name no account. They matter only without an audit log, which has them in full.
	bare    parse.BareRefusals
	audited bool
}

type fault struct {
	files.Problem
	// partly says that the file's start was read, so that what it holds is known.
	partly bool
}

// brokenRecords counts the records that could not be read, and keeps where and why the first was not.
type brokenRecords struct {
	count  int64
	first  event.Place
	reason string
}

func (b *brokenRecords) add(hole *event.Event) {
	if b.count == 0 {
		b.first, b.reason = hole.Place, hole.Hole.Reason
	}
	b.count += hole.Hole.Unreadable
}

func (b *brokenRecords) String() string {
	return fmt.Sprintf("unreadable records: %d, the first at %s (%s)", b.count, b.first, b.reason)
}

func (s *Summary) found(set *files.Set) {
	s.Skipped += set.Skipped
	s.faultCount += set.Troubled
	for _, problem := range set.Problems {
		s.faults = append(s.faults, fault{Problem: problem})
		s.unused = slices.DeleteFunc(s.unused, func(line string) bool { return strings.HasPrefix(line, problem.Name+": ") })
	}
}

func (s *Summary) passOver(file *files.File, why string) {
	if file.Named {
		s.unusable(file, why)
	}
}

func (s *Summary) unusable(file *files.File, why string) {
	if len(s.unused) < mostNamed {
		s.unused = append(s.unused, file.Name+": "+why)
	}
}

func (s *Summary) damage(name string, err error, partly bool) {
	problem, named := errors.AsType[files.Problem](err)
	if !named {
		problem = files.Problem{Name: name, Err: files.Explain(err)}
	}
	if s.faultCount++; len(s.faults) < mostNamed {
		s.faults = append(s.faults, fault{problem, partly})
	}
}

func (s *Summary) moreFaults() int64 { return s.faultCount - int64(len(s.faults)) }

// Warnings returns a line for each file that was not read, or not to its end, other than
// the unrelated ones in folders and archives.
func (s *Summary) Warnings() []string {
	var lines []string
	for _, f := range s.faults {
		lines = append(lines, f.Error())
	}
	if more := s.moreFaults(); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more files could not be read to their end", more))
	}
	return append(lines, s.unused...)
}

// notices tells the report what is missing. A file of which nothing is known may be an API server's log.
func (s *Summary) notices() []event.Event {
	var events []event.Event
	add := func(key, text string, partial bool) {
		events = append(events, event.Event{Notice: &event.Notice{Key: key, Text: text, Partial: partial}})
	}
	for _, f := range s.faults {
		add("file "+f.Name, fmt.Sprintf("%s could not be read to its end: %v. What came before that was analyzed; collect it again for the rest.", f.Name, f.Err), !f.partly)
	}
	if more := s.moreFaults(); more > 0 {
		add("more files", fmt.Sprintf("%d more files could not be read to their end.", more), true)
	}
	if text := s.bareRefusals(); text != "" {
		add("bare refusals", text, false)
	}
	return events
}

func (s *Summary) bareRefusals() string {
	if s.bare.Lines == 0 || s.audited {
		return ""
	}
	return fmt.Sprintf("Log lines with a refusal (401 or 403) that names no account: %d, the first at %s. "+
		"If it was the API server that refused, its audit log shows the request.", s.bare.Lines, s.bare.First)
}

// NothingUsable explains, for input from which no record was understood, why that is.
func (s *Summary) NothingUsable(inputs []string) error {
	if len(inputs) > mostNamed {
		inputs = append(slices.Clone(inputs[:mostNamed]), "...")
	}
	what, warnings := "nothing usable in "+strings.Join(inputs, ", "), s.Warnings()
	switch {
	case len(warnings) > 0:
		return fmt.Errorf("%s:\n  %s", what, strings.Join(warnings, "\n  "))
	case s.Skipped > 0:
		return fmt.Errorf("%s: no file there is an audit log, a pod log or a dump of RBAC or of installs (%d looked at)", what, s.Skipped)
	}
	return fmt.Errorf("%s: it is empty", what)
}
