package kube

import (
	"bufio"
	"context"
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

// collected holds the kinds of a dump: those of a snapshot, in its order, and what runs pods.
// Package object says which of their fields are written.
var collected = infosOf(slices.Concat(listed, event.WorkloadKinds))

func infosOf(kinds []event.Kind) []event.KindInfo {
	infos := make([]event.KindInfo, len(kinds))
	for i, kind := range kinds {
		infos[i], _ = kind.Info()
	}
	return infos
}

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
func Collect(ctx context.Context, config *rest.Config, to io.Writer) ([]Haul, error) {
	client, err := newAPI(config)
	if err != nil {
		return nil, err
	}
	var hauls []Haul
	out := bufio.NewWriter(to)
	for _, info := range collected {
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
	located, err := a.locate(ctx, info)
	if err != nil {
		return haul, err
	}
	list := object.NewListWriter(out, located.apiVersion(), info.Kind)
	if err = a.ask(ctx, "list", info, ""); err == nil {
		_, err = a.list(ctx, located, list.Add)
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
