package object

import (
	"encoding/json"
	"maps"
)

// shareable is all that a collected dump holds of an object. It names what is kept, as secrets
// turn up in many places: a step's manifest, a container's environment, an annotation.
var shareable = evidence.with(shape{
	"spec": {
		"name": nil, "channel": nil, "source": nil, "sourceNamespace": nil, "startingCSV": nil, "installPlanApproval": nil,
		"approval": nil, "approved": nil, "clusterServiceVersionNames": nil, "generation": nil,
		"targetNamespaces": nil, "selector": nil, "serviceAccountName": nil,
		"version": nil, "installModes": nil, "customresourcedefinitions": {"required": {"name": nil, "kind": nil}},
	},
	"status": {
		"message": nil, "conditions": nil, "lastTransitionTime": nil, "lastUpdated": nil, "requirementStatus": nil,
		"state": nil, "currentCSV": nil, "installedCSV": nil, "installPlanRef": nil, "namespaces": nil,
		"bundleLookups": {"conditions": nil},
	},
})

// with returns the shape that keeps what either does.
func (s shape) with(other shape) shape {
	if s == nil || other == nil {
		return nil
	}
	both := maps.Clone(s)
	for key, inner := range other {
		if own, shared := s[key]; shared {
			inner = own.with(inner)
		}
		both[key] = inner
	}
	return both
}

// keep returns valid JSON with only the keys of a shape.
func keep(value json.RawMessage, keys shape) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	var entries []map[string]json.RawMessage
	switch {
	case keys == nil || string(value) == "null":
		return value, nil
	case json.Unmarshal(value, &members) == nil:
		return keepMembers(members, keys)
	case json.Unmarshal(value, &entries) == nil:
		return keepInEach(entries, keys)
	}
	// What is not shaped as expected may hold anything.
	return json.RawMessage("null"), nil
}

func keepInEach(entries []map[string]json.RawMessage, keys shape) (json.RawMessage, error) {
	kept := make([]json.RawMessage, len(entries))
	for i, entry := range entries {
		var err error
		if kept[i], err = keepMembers(entry, keys); err != nil {
			return nil, err
		}
	}
	return json.Marshal(kept)
}

func keepMembers(members map[string]json.RawMessage, keys shape) (_ json.RawMessage, err error) {
	for key, value := range members {
		if inner, wanted := keys[key]; !wanted {
			delete(members, key)
		} else if members[key], err = keep(value, inner); err != nil {
			return nil, err
		}
	}
	return json.Marshal(members)
}
