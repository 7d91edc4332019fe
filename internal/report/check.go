package report

import (
	"encoding/json"
	"regexp"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/plain"
	"analyzerd/internal/source/files"
	"analyzerd/internal/verdict"
)

// A check is a shell command with which a reader sees the evidence without analyzerd.
type check struct{ Purpose, Command string }

func checks(f *verdict.Finding, sources []verdict.Source) []check {
	var ids, cited []string
	for _, e := range f.Evidence {
		if name, _ := splitSource(e.Source); e.AuditID != "" {
			ids, cited = append(ids, e.AuditID), append(cited, name)
		}
	}
	if len(ids) == 0 {
		return citedLines(f)
	}
	read, note := readCommand(cited)
	command := read + " | grep -aF"
	for _, id := range distinct(ids) {
		command += " \\\n  -e " + plain.Word(id)
	}
	list := []check{{"Print the cited audit events" + note + ".", command}}
	if f.Kind == verdict.LyingPlan {
		list = append(list, absenceCheck(f, ids, sources))
	}
	return list
}

// citedLines prints evidence that has no audit ID by its line number.
func citedLines(f *verdict.Finding) []check {
	var commands []string
	note := ""
	for _, e := range f.Evidence {
		name, line := splitSource(e.Source)
		if line == "" || !isFile(name) {
			continue
		}
		read, unpack := readCommand([]string{name})
		commands, note = append(commands, read+" | sed -n "+line[1:]+"p"), max(note, unpack)
	}
	if len(commands) == 0 {
		return nil
	}
	return []check{{"Print the cited lines" + note + ".", strings.Join(distinct(commands), "\n")}}
}

// A step's name may be the prefix of a generated one, hence startswith.
const absenceProgram = `fromjson? | objects | select(.stage != "RequestReceived") | . as $e
  | select(IN(.auditID; $cited[]) or any($objects[]; . as [$resource, $name]
      | $e.objectRef.resource == $resource and ($e.objectRef.name // "" | startswith($name))))
  | [.stageTimestamp, .user.username, .verb, .objectRef.resource, .objectRef.name, .responseStatus.code, .auditID] | @tsv`

// absenceCheck prints the cited events too: an empty answer would prove only that jq read nothing.
func absenceCheck(f *verdict.Finding, ids []string, sources []verdict.Source) check {
	var logs []string
	for _, s := range sources {
		if s.Content == event.AuditLog && s.Cluster == f.Cluster {
			logs = append(logs, s.Name)
		}
	}
	objects := [][2]string{}
	for _, o := range f.Objects {
		info, _ := o.Kind.Info()
		objects = append(objects, [2]string{info.Resource, o.Name})
	}
	objectsJSON, _ := json.Marshal(objects) // Strings always marshal.
	idsJSON, _ := json.Marshal(distinct(ids))
	read, note := readCommand(logs)
	return check{
		Purpose: "List the cited events beside every request that names the claimed objects" + note +
			". No create of those objects succeeds. This needs the API server's own format, one event a line.",
		Command: read + " | jq -rR \\\n  --argjson objects " + plain.Word(string(objectsJSON)) +
			" \\\n  --argjson cited " + plain.Word(string(idsJSON)) + " '\n  " + absenceProgram + "'",
	}
}

var insideArchive = regexp.MustCompile(`^(stdin|.*?\.(tar|tgz|zip|tar\.\w+))/`)

func isFile(source string) bool {
	return source != "" && source != files.StdinName && !kafkaSource.MatchString(source)
}

// readCommand prints the given sources, packed or not. Its note says what the reader must do first.
func readCommand(sources []string) (command, note string) {
	program := "gzip"
	var words []string
	for _, name := range sources {
		switch member := insideArchive.ReplaceAllString(name, ""); {
		case !isFile(name):
			name, note = "audit.log", ", with the audit log saved as audit.log"
		case member != name:
			name, note = member, ", in the folder where the archive is unpacked"
		}
		if strings.HasSuffix(name, ".zst") {
			program = "zstd"
		}
		words = append(words, plain.Word(name))
	}
	return program + " -dcf -- " + strings.Join(distinct(words), " "), note
}
