package report

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/verdict"
)

// Redact returns a copy of the report in which people are "user-N", in their home folders and
// e-mail addresses too, and IP addresses are "ip-N". One name gets one number throughout.
func Redact(r *verdict.Report) (*verdict.Report, error) {
	return RedactDocument(r, func(r *verdict.Report) []*string { return Users(r.Findings, r.Claims, nil) })
}

// RedactDocument is Redact for another command's answer, of which it copies what JSON holds.
func RedactDocument[Document any](document *Document, users func(*Document) []*string) (*Document, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	redacted := new(Document)
	if err := json.Unmarshal(data, redacted); err != nil {
		return nil, err
	}

	people := aliases{prefix: "user", given: map[string]string{}}
	for _, user := range users(document) {
		if isPerson(*user) {
			people.of(*user)
		}
	}
	rewriter{text: people.learn, user: people.of}.all(reflect.ValueOf(redacted))
	rewriter{text: newRedactor(people).text, user: func(alias string) string { return alias }}.all(reflect.ValueOf(redacted))
	for _, user := range users(redacted) {
		if sharedNames[*user] {
			*user = people.of(*user)
		}
	}
	return redacted, nil
}

func isPerson(user string) bool { return user != "" && !strings.HasPrefix(user, "system:") }

// Users points at every field that holds a user's name and nothing else.
func Users(findings []verdict.Finding, claims []verdict.Claim, histories []verdict.History) []*string {
	var fields []*string
	for i := range findings {
		f := &findings[i]
		fields = append(fields, &f.Subject, &f.Cause.Actor, &f.Cause.Impersonator)
		for j := range f.Evidence {
			fields = append(fields, &f.Evidence[j].User)
		}
		for j := range f.Chain {
			if f.Chain[j].Kind == rbacv1.UserKind {
				fields = append(fields, &f.Chain[j].Name)
			}
		}
		if f.Silenced != nil {
			fields = append(fields, &f.Silenced.By)
		}
	}
	for i := range claims {
		fields = append(fields, &claims[i].User)
	}
	for _, h := range histories {
		for i := range h.Events {
			fields = append(fields, &h.Events[i].User)
		}
	}
	return fields
}

// rewriter changes all free text, so that no field added later can escape redaction.
// Kinds, states and the like have types of their own, and stay.
type rewriter struct {
	// text takes any text, and user the name of a person whom a manifest binds.
	text, user func(string) string
}

func (r rewriter) all(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(r.text(v.String()))
	case v.Type() == reflect.TypeFor[verdict.Fix]():
		fix, _ := reflect.TypeAssert[*verdict.Fix](v.Addr())
		fix.Summary, fix.Command, fix.Manifest = r.text(fix.Summary), r.text(fix.Command), r.manifest(fix.Manifest)
	case v.Type() == reflect.TypeFor[map[string]string]():
		labels, _ := reflect.TypeAssert[map[string]string](v)
		maps.DeleteFunc(labels, func(key, _ string) bool { return !workingLabel.MatchString(key) })
		for key, value := range labels {
			labels[key] = r.text(value)
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		r.all(v.Elem())
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			r.all(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				r.all(v.Field(i))
			}
		}
	}
}

// manifest works on the values that the YAML holds, since its text may fold or escape them. What cannot be read is left out.
func (r rewriter) manifest(text string) string {
	var documents []string
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return strings.Join(documents, "---\n")
		}
		r.node(&document)
		var out strings.Builder
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if encoder.Encode(&document) == nil && encoder.Close() == nil {
			documents = append(documents, out.String())
		}
	}
}

func (r rewriter) node(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		n.Value = r.text(n.Value)
	}
	if n.Kind != yaml.MappingNode {
		for _, child := range n.Content {
			r.node(child)
		}
		return
	}
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		fields[pair[0].Value] = pair[1]
	}
	if kind, name := fields["kind"], fields["name"]; kind != nil && name != nil && kind.Value == rbacv1.UserKind && isPerson(name.Value) {
		name.Value, name.Style = r.user(name.Value), 0
		return
	}
	if labels := fields["labels"]; labels != nil && labels.Kind == yaml.MappingNode {
		pairs := slices.Collect(slices.Chunk(labels.Content, 2))
		labels.Content = slices.Concat(slices.DeleteFunc(pairs, func(pair []*yaml.Node) bool { return !workingLabel.MatchString(pair[0].Value) })...)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if key := pair[0].Value; key != "kind" && key != "apiVersion" && key != "apiGroup" {
			r.node(pair[1])
		}
	}
}

// workingLabel matches the keys by which Kubernetes and the installers find their objects.
// Other labels are dropped, since they may name someone whom no log does.
var workingLabel = regexp.MustCompile(`^(olm\.[a-z.]+|app\.kubernetes\.io/(name|instance|managed-by)|([a-z.]+\.)?(k8s\.io|coreos\.com|operatorframework\.io|helm\.sh|fluxcd\.io|argoproj\.io)/.+)$`)
