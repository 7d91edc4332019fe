package kube

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/object"
)

// Haul says what Collect got of one kind.
type Haul struct {
	// Resource reads like "roles.rbac.authorization.k8s.io".
	Resource string
	Objects  int64
	// Refused says that the account may not list the kind in all namespaces.
	Refused bool
}

// Collect writes a cluster's objects as a dump, and returns a Haul for each kind that the cluster serves.
// After an error the dump is unfinished.
func Collect(ctx context.Context, config *rest.Config, options Options, to io.Writer) ([]Haul, error) {
	client, err := newAPI(config)
	if err != nil {
		return nil, err
	}
	var hauls []Haul
	out := bufio.NewWriter(to)
	for _, kind := range slices.Concat(options.kinds(), event.WorkloadKinds) {
		info := infoOf(kind)
		switch haul, err := client.collect(ctx, info, out); {
		case errors.Is(err, notServed(info)):
		case err != nil:
			return nil, fmt.Errorf("list each %s of the cluster: %w", info.Kind, err)
		default:
			hauls = append(hauls, haul)
		}
	}
	return hauls, out.Flush()
}

func (a api) collect(ctx context.Context, info event.KindInfo, out *bufio.Writer) (Haul, error) {
	haul := Haul{Resource: qualified(info)}
	if _, is := shelfOf(info.Kind); is {
		haul.Resource = taskOf(info)
	}
	located, err := a.locate(ctx, info)
	if err != nil {
		return haul, err
	}
	list := object.NewListWriter(out, located.apiVersion(), info.Kind)
	if err = a.ask(ctx, "list", info, ""); err == nil {
		_, err = a.list(ctx, located, adder(list, info.Kind))
	}
	switch {
	case errors.Is(err, notAllowed("list", info)), apierrors.IsForbidden(err):
		list.Refuse()
		haul.Refused = true
	case err != nil:
		return haul, err
	default:
		haul.Objects = list.End()
	}
	return haul, nil
}

func (r resource) apiVersion() string {
	return strings.TrimPrefix(strings.TrimPrefix(r.prefix, "/apis/"), "/api/")
}

// adder writes an installer's own documents only as they were read: any of their fields may hold a value.
func adder(list *object.ListWriter, kind event.Kind) func(json.RawMessage) error {
	if _, isShelf := shelfOf(kind); !isShelf && !kind.IsRelease() {
		return list.Add
	}
	found := newBatch(kind, "api", false)
	return func(raw json.RawMessage) error {
		found.decode(raw, false)
		for _, e := range found.take() {
			if e.Hole != nil {
				return errors.New(e.Hole.Reason)
			} else if e.Sighting == nil {
				continue
			}
			if err := list.AddTrimmed(e.Sighting.Object); err != nil {
				return err
			}
		}
		return nil
	}
}
