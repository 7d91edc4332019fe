package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
)

var errNothingReadable = errors.New("the account may list neither RBAC nor service accounts in all namespaces")

// Snapshot emits a cluster's objects once, dated as a replayed dump is.
func Snapshot(ctx context.Context, config *rest.Config, options Options, emit func([]event.Event)) error {
	client, err := newAPI(config)
	if err != nil {
		return err
	}
	s := snapshot{api: client, claims: newClaims(), emit: emit}
	readable := false
	for _, kind := range options.kinds() {
		if kind == heralds[0] {
			s.lookUpClaims(ctx)
		}
		var reason unreadable
		switch err := s.list(ctx, newBatch(kind, "api", false)); {
		case errors.As(err, &reason):
			s.deliver(kindNotice(kind, reason))
		case err != nil:
			return fmt.Errorf("list each %s of the cluster: %w", kind, err)
		default:
			readable = readable || slices.Contains(essential, kind)
		}
	}
	if !readable {
		return errNothingReadable
	}
	return nil
}

type snapshot struct {
	api    api
	claims *claims
	emit   func([]event.Event)
}

func (s snapshot) deliver(events ...event.Event) {
	for i := range events {
		events[i].Time = event.AfterLogs
	}
	s.claims.note(events)
	s.emit(events)
}

func (s snapshot) list(ctx context.Context, found *batch) error {
	located, err := s.api.open(ctx, found.info, "", "list")
	if err != nil {
		return err
	}
	if _, err := s.api.list(ctx, located, func(raw json.RawMessage) error {
		if found.decode(raw, false); len(found.events) >= pageSize {
			s.deliver(found.take()...)
		}
		return nil
	}); err != nil {
		return err
	}
	s.deliver(found.take()...)
	if found.spoiled {
		s.deliver(kindNotice(found.info.Kind, found.caveat()))
	} else {
		s.deliver(found.listing(event.AfterLogs))
	}
	return nil
}

func (s snapshot) lookUpClaims(ctx context.Context) {
	due := s.claims.takeDue(0)
	for _, info := range event.Kinds() {
		if len(due[info.Kind]) == 0 {
			continue
		}
		found := newBatch(info.Kind, "api", false)
		reason, err := s.api.lookUp(ctx, found, due[info.Kind], func(event.Ref, bool) {})
		if err != nil {
			reason = lookUpFailed(info)
		}
		if len(found.events) > 0 {
			s.deliver(found.take()...)
		}
		if reason != "" {
			s.deliver(kindNotice(info.Kind, reason))
		}
	}
}
