package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	maxYAMLDepth = 64
	// maxAliased bounds the bytes of one object that come from aliases.
	maxAliased = 1 << 20
	// maxYAMLEvidence bounds what the YAML library sees of one object, as it needs up to
	// a hundred times as much memory. etcd stores no object over 1.5 MiB by default.
	maxYAMLEvidence = 2 << 20
)

var (
	errInvalidYAML = errors.New("invalid YAML")
	errTooDeep     = errors.New("YAML nested deeper than 64 levels")
	errAliases     = errors.New("YAML aliases that stand for over 1 MiB")
	errMergeKey    = errors.New("a YAML merge key")
	errTooMuchYAML = errors.New("an object with over 2 MiB of YAML rules, steps and metadata")
)

// shape names the keys of a mapping, or of a sequence's mappings, that are kept. Nil keeps all.
type shape map[string]shape

// evidence covers all that Decode and readHeader look at.
var evidence = blockEvidence.with(shape{
	"apiVersion": nil, "kind": nil, "rules": nil, "aggregationRule": nil, "subjects": nil, "roleRef": nil,
	"metadata": {
		"name": nil, "namespace": nil, "uid": nil, "resourceVersion": nil, "creationTimestamp": nil,
		"deletionTimestamp": nil, "labels": nil, "ownerReferences": nil, "continue": nil,
		"annotations": {targetsAnnotation: nil, helmName: nil, helmNamespace: nil, argoTracking: nil}, "managedFields": {"time": nil},
	},
	"spec": {
		"template": podTemplate, "jobTemplate": {"spec": {"template": podTemplate}},
		"replaces":                  nil,
		"install":                   {"spec": {"permissions": nil, "clusterPermissions": nil}},
		"customresourcedefinitions": {"owned": {"name": nil, "kind": nil}},
	},
	"status": {
		"phase": nil, "reason": nil, "startTime": nil, "lastUpdateTime": nil,
		"conditions":        {"type": nil, "status": nil, "message": nil, "lastTransitionTime": nil},
		"bundleLookups":     {"identifier": nil, "replaces": nil},
		"plan":              {"resolving": nil, "status": nil, "resource": {"group": nil, "kind": nil, "name": nil}},
		"requirementStatus": {"kind": nil, "name": nil, "status": nil, "message": nil, "dependents": {"status": nil, "message": nil}},
	},
})

// splitKey returns the plain key that starts a line, if any, and whether its value is on later lines.
func splitKey(content []byte) (key []byte, opens bool) {
	for i, c := range content {
		switch {
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9':
		case i > 0 && (c == '.' || c == '/' || c == '-' || c == '_'):
		case c == ':' && i > 0 && (i+1 == len(content) || content[i+1] == ' '):
			return content[:i], isBlank(bytes.TrimLeft(content[i+1:], " \t"))
		default:
			return nil, false
		}
	}
	return nil, false
}

// prune drops, in place, the block-style keys that are no evidence. Icons, schemas,
// descriptions and manifests are most of a dump, and the YAML library is slow.
func prune(text []byte) []byte {
	type level struct {
		column int
		keys   shape
	}
	open := []level{{-1, evidence}}
	if slices.ContainsFunc(releaseSigns, func(sign string) bool { return bytes.Contains(text, []byte(sign)) }) && !bytes.Contains(text, []byte("kind: ClusterServiceVersion\n")) {
		open[0].keys = releaseEvidence
	}
	// Lines that belong to the key at leafColumn share its fate.
	leafColumn, keepLeaf := -1, false
	out := text[:0]
	for line := range bytes.Lines(text) {
		indent, content := splitIndent(line[:len(line)-1])
		if leafColumn >= 0 && (indent > leafColumn || indent == leafColumn && isEntry(content)) {
			if keepLeaf {
				out = append(out, line...)
			}
			continue
		}
		column := indent
		if isEntry(content) {
			gap, rest := splitIndent(content[1:])
			column, content = indent+1+gap, rest
		}
		for open[len(open)-1].column >= column {
			open = open[:len(open)-1]
		}
		key, opens := splitKey(content)
		inner, wanted := open[len(open)-1].keys[string(key)]
		leafColumn, keepLeaf = column, wanted || key == nil
		if inner != nil && opens {
			open, leafColumn = append(open, level{column, inner}), -1
		}
		if keepLeaf {
			out = append(out, line...)
		} else if column > indent {
			out = append(append(out, line[:indent+1]...), '\n')
		}
	}
	return out
}

// yamlToJSON writes every scalar but null as a string: no evidence has another type,
// and so a name like 1e5 or a status of True keeps its spelling.
func yamlToJSON(text []byte) ([]byte, error) {
	if len(text) > maxYAMLEvidence {
		return nil, errTooMuchYAML
	}
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil {
		return nil, errInvalidYAML
	}
	if len(document.Content) == 0 {
		return []byte("{}"), nil
	}
	w := jsonWriter{out: make([]byte, 0, len(text))}
	err := w.write(document.Content[0], 0, false)
	return w.out, err
}

type jsonWriter struct {
	out     []byte
	aliased int
}

func (w *jsonWriter) write(n *yaml.Node, depth int, aliased bool) error {
	if aliased {
		w.aliased += len(n.Value) + len(`"",`)
	}
	switch {
	case depth > maxYAMLDepth:
		return errTooDeep
	case w.aliased > maxAliased:
		return errAliases
	case n.Kind == yaml.AliasNode:
		return w.write(n.Alias, depth+1, true)
	case n.Tag == "!!merge":
		return errMergeKey
	case n.Kind == yaml.ScalarNode && n.Tag == "!!null":
		w.out = append(w.out, "null"...)
		return nil
	case n.Kind == yaml.ScalarNode:
		quoted, err := json.Marshal(n.Value)
		w.out = append(w.out, quoted...)
		return err
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	w.out = append(w.out, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			w.out = append(w.out, separators[i%2])
		}
		if err := w.write(child, depth+1, aliased); err != nil {
			return err
		}
	}
	w.out = append(w.out, brackets[1])
	return nil
}
