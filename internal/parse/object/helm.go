package object

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"analyzerd/internal/event"
)

const (
	// maxUnpacked is several times the largest charts, whose records are nearly all CRDs.
	maxUnpacked = 32 << 20
	// maxChunks bounds the bytes that wait for the rest of their record.
	maxChunks   = 64 << 20
	bundleLabel = "olm.operatorframework.io/bundle-name"
)

var (
	errUnpacksTooFar = errors.New("its record unpacks to over 32 MiB")
	errBrokenRecord  = errors.New("its record cannot be decoded")
	errLacksChunks   = errors.New("some Secrets of its record are not in this input")
)

// recordDocument is a Secret or a ConfigMap. It never leaves this package.
type recordDocument struct {
	Metadata releaseMeta
	Type     scalar
	Data     map[string]scalar

	object *event.Object
}

func (s *recordDocument) bytes(key string) []byte {
	if s.object.Kind == event.ConfigMap {
		return []byte(s.Data[key])
	}
	data, _ := base64.StdEncoding.DecodeString(string(s.Data[key])) // What is cut short fails to unpack.
	return data
}

// Records reads the Secrets and ConfigMaps in which Helm and OLM v1 keep their releases.
// It holds the chunks of a large one until all have come, in any order. The zero value is ready.
type Records struct {
	chunks  map[event.Ref][]byte
	held    int
	indexes map[event.Ref]*recordDocument
}

// Read returns an object with its Release, if it is a record, and any other record that it completes.
func (all *Records) Read(o *event.Object, text []byte) (objects []*event.Object, isRecord bool) {
	if o.Kind != event.Secret && o.Kind != event.ConfigMap || !strings.HasPrefix(o.Name, "sh.helm.release.") && !bytes.Contains(text, []byte("operatorframework.io/")) {
		return nil, false
	}
	s := &recordDocument{object: o}
	if json.Unmarshal(text, s) != nil {
		return nil, false
	}
	switch {
	case s.Type == "operatorframework.io/chunk.v1":
		return all.addChunk(o.Ref, s.bytes("chunk")), true
	case s.Type == "operatorframework.io/index.v1":
		return []*event.Object{all.readIndex(s)}, true
	case s.Type == "olm.operatorframework.io/object-data":
		o.Release = &event.Release{}
		readPiece(o.Release, s)
	case s.Metadata.Labels["owner"] == "helm" && strings.HasPrefix(o.Name, "sh.helm.release."):
		packed, _ := base64.StdEncoding.DecodeString(string(s.bytes("release"))) // What is cut short fails to unpack.
		o = s.release(event.Helm, packed, nil)
	default:
		return nil, false
	}
	return []*event.Object{o}, true
}

// Forget lets go of what is held of a Secret that was deleted.
func (all *Records) Forget(ref event.Ref) {
	all.held -= len(all.chunks[ref])
	delete(all.chunks, ref)
	if index := all.indexes[ref]; index != nil {
		all.held -= len(index.Data["chunk"])
		delete(all.indexes, ref)
	}
}

func (all *Records) addChunk(ref event.Ref, data []byte) (completed []*event.Object) {
	if all.Forget(ref); all.held+len(data) > maxChunks {
		return nil
	}
	if all.chunks == nil {
		all.chunks = map[event.Ref][]byte{}
	}
	all.chunks[ref], all.held = data, all.held+len(data)
	for _, index := range slices.Collect(maps.Values(all.indexes)) {
		if slices.Contains(index.chunkRefs(), ref) {
			completed = append(completed, all.readIndex(index))
		}
	}
	return completed
}

func (s *recordDocument) chunkRefs() (refs []event.Ref) {
	var names []string
	_ = json.Unmarshal(s.bytes("extraChunks"), &names) // Without them the record fails to unpack.
	for _, name := range names {
		refs = append(refs, event.RefTo(event.Secret, s.object.Namespace, name))
	}
	return refs
}

func (all *Records) readIndex(s *recordDocument) *event.Object {
	all.Forget(s.object.Ref)
	packed := s.bytes("chunk")
	for _, ref := range s.chunkRefs() {
		if all.chunks[ref] == nil {
			if all.indexes == nil {
				all.indexes = map[event.Ref]*recordDocument{}
			}
			if size := len(s.Data["chunk"]); all.held+size <= maxChunks {
				all.indexes[s.object.Ref], all.held = s, all.held+size
			}
			return s.release(event.OLMv1, nil, errLacksChunks)
		}
		if packed = append(packed, all.chunks[ref]...); len(packed) > maxUnpacked {
			return s.release(event.OLMv1, nil, errUnpacksTooFar)
		}
	}
	return s.release(event.OLMv1, packed, nil)
}

// unpack undoes gzip, which old or small records do without.
func unpack(packed []byte, most int64) ([]byte, error) {
	if !bytes.HasPrefix(packed, []byte{0x1f, 0x8b}) {
		return packed, nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errBrokenRecord
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, most+1))
	if int64(len(text)) > most {
		return nil, errUnpacksTooFar
	} else if err != nil {
		return nil, errBrokenRecord
	}
	return text, nil
}

type helmRecord struct {
	Namespace, Manifest string
	Labels              map[string]scalar
	// Config holds the values, which are read only to keep them out of what is quoted.
	Config json.RawMessage
	Chart  struct {
		Metadata struct{ Name, Version scalar }
		Values   json.RawMessage
	}
	Info struct {
		Description  string
		LastDeployed scalar `json:"last_deployed"`
	}
}

var helmStates = map[scalar]event.ReleaseState{
	"deployed": event.Installed, "superseded": event.Superseded, "uninstalling": event.Removed, "uninstalled": event.Removed,
}

// release takes the name, number and status from the labels, so that a record which cannot be read still supersedes an older one.
func (s *recordDocument) release(installer string, packed []byte, unread error) *event.Object {
	o, labels := new(*s.object), s.Metadata.Labels
	r := &event.Release{Of: event.Mark{Installer: installer, Name: labels["name"].name()}, Number: labels["version"].number(), State: cmp.Or(helmStates[labels["status"]], event.Attempted)}
	var record helmRecord
	if unread == nil {
		var text []byte
		if text, unread = unpack(packed, maxUnpacked); unread == nil && json.Unmarshal(text, &record) != nil {
			unread = errBrokenRecord
		}
	}
	namespace := cmp.Or(scalar(record.Namespace).name(), o.Namespace)
	if r.Heals = installer == event.OLMv1; !r.Heals {
		r.Of.Namespace = namespace
	}
	started := cmp.Or(record.Info.LastDeployed.time(), o.Created)
	r.Updated = max(started, event.At(time.Unix(int64(labels["modifiedAt"].number()), 0)))
	r.Passes = []event.Pass{{Revision: labels["version"].name(), Started: started, Finished: r.Updated}}
	r.Package = cmp.Or(record.Labels[bundleLabel].name(), strings.Trim((record.Chart.Metadata.Name+"-"+record.Chart.Metadata.Version).name(), "-"))
	if unread == nil {
		unread = addManifest(r, record.Manifest, namespace, labels["status"].name())
	}
	if unread != nil {
		r.Parts, r.Unread = nil, unread.Error()
	}
	if labels["status"] == "failed" {
		fail(r, releaseCondition{Message: scalar(record.Info.Description)}, valuesOf(record.Config, record.Chart.Values)...)
		r.Failure.Since = r.Updated
	}
	o.Release = r
	return o
}

func addManifest(r *event.Release, text, namespace, says string) error {
	manifest := &Manifest{namespace: namespace, lenient: true}
	if manifest.read(strings.NewReader(text)) != nil {
		return errors.New("its manifest is malformed")
	}
	for _, o := range manifest.Objects {
		addObject(r, o, says)
	}
	return nil
}
