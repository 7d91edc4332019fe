package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"analyzerd/internal/event"
)

const (
	pageSize     = 250
	pageTimeout  = 2 * time.Minute
	watchTimeout = 5 * time.Minute
)

func (a api) collection(r resource) *rest.Request {
	request := a.client.Get().AbsPath(r.prefix, r.Resource)
	if r.Kind == event.CSV {
		// OLM copies a global operator's CSV into every namespace.
		request.Param("labelSelector", "!olm.copiedFrom")
	} else if s, is := shelfOf(r.Kind); is {
		request.Param("labelSelector", s.selector)
	}
	return request
}

// list passes on every object of a kind, holding one at a time, and returns the
// version to watch from. It names no resourceVersion: a cached answer may be stale.
func (a api) list(ctx context.Context, r resource, each func(json.RawMessage) error) (string, error) {
	var page metav1.ListMeta
	for {
		request := a.collection(r).Param("limit", strconv.Itoa(pageSize))
		if page.Continue != "" {
			request.Param("continue", page.Continue)
		}
		var err error
		if page, err = readPage(ctx, request, each); err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
	}
}

func readPage(ctx context.Context, request *rest.Request, each func(json.RawMessage) error) (page metav1.ListMeta, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return page, err
	}
	defer body.Close()

	decoder := json.NewDecoder(body)
	err = within(decoder, func() error {
		switch key, err := decoder.Token(); {
		case err != nil:
			return err
		case key == "metadata":
			return decoder.Decode(&page)
		case key == "items":
			return within(decoder, func() error {
				var item json.RawMessage
				if err := decoder.Decode(&item); err != nil {
					return err
				}
				return each(item)
			})
		default:
			return decoder.Decode(new(json.RawMessage))
		}
	})
	if err != nil {
		return page, err
	}
	if page.ResourceVersion == "" {
		return page, errors.New("the answer is no Kubernetes list")
	}
	// Hanging up before the answer's end makes the API server log an aborted request.
	_, err = io.Copy(io.Discard, body)
	return page, err
}

// within calls next for each member of the JSON object or array that comes next.
func within(decoder *json.Decoder, next func() error) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	}
	for decoder.More() {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// watch passes on the changes after a version. When the server ends the watch in
// good order, it returns the version to go on from.
func (a api) watch(ctx context.Context, r resource, version string, opened func(), each func(raw json.RawMessage, gone bool) error) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+requestTimeout)
	defer cancel()
	body, err := a.collection(r).Param("watch", "true").Param("resourceVersion", version).Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds()))).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	opened()

	for decoder := json.NewDecoder(body); ; {
		var change struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := decoder.Decode(&change); errors.Is(err, io.EOF) {
			return version, nil
		} else if err != nil {
			return "", err
		}
		if change.Type == watch.Error {
			var refusal apierrors.StatusError
			if err := json.Unmarshal(change.Object, &refusal.ErrStatus); err != nil {
				return "", err
			}
			return "", &refusal
		}
		var versioned struct {
			Metadata metav1.ListMeta `json:"metadata"`
		}
		if err := json.Unmarshal(change.Object, &versioned); err != nil || versioned.Metadata.ResourceVersion == "" {
			return "", fmt.Errorf("a watch event of type %q has no resourceVersion", change.Type)
		}
		version = versioned.Metadata.ResourceVersion
		if change.Type != watch.Bookmark {
			if err := each(change.Object, change.Type == watch.Deleted); err != nil {
				return "", err
			}
		}
	}
}
