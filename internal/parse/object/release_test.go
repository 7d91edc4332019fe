package object

import (
	"encoding/base64"
	"testing"

	"analyzerd/internal/event"
)

func FuzzReleases(f *testing.F) {
	f.Add([]byte(`{"metadata":{"name":"a"},"status":{"inventory":{"entries":[{"id":"___"}]},"history":[{},null],"resources":[{}]},"spec":{"phases":[{"objects":[{"object":null}]}]}}`))
	f.Add([]byte(`{"manifest":"kind: Role\napiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: a}","config":{"a":"b"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		record := &recordDocument{object: &event.Object{Ref: event.RefTo(event.Secret, "n", "a")}, Data: map[string]scalar{"a": scalar(base64.StdEncoding.EncodeToString(text))}}
		record.Metadata.Labels = map[string]scalar{"status": "failed"}
		releases := []*event.Release{record.release(event.Helm, text, nil).Release, {}}
		readPiece(releases[1], record)
		for _, kind := range event.ReleaseKinds {
			if o, err := Decode(kind, text); err == nil {
				releases = append(releases, o.Release)
			}
		}
		for _, r := range releases {
			for _, part := range r.Parts {
				if !part.Followed() || part.Name == "" || part.Body != nil && !part.Kind.IsRBAC() {
					t.Errorf("%+v", part)
				}
			}
		}
	})
}
