package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	pb "podplan/podplanv1"
)

const (
	fieldManager = "podplan"
	writeTimeout = 30 * time.Second
	// settleTime is how long a write that got no clear answer is given to land before the API server is asked.
	settleTime = 5 * time.Second
	// watchTime is how long a watch is given to show what a write has conflicted with.
	watchTime    = 500 * time.Millisecond
	onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	// relistAfter is how long a watch may fail to show a write before it is taken for broken.
	relistAfter = time.Minute
)

// Writes remembers the writes of one writer until the store shows them. It is safe for concurrent use.
type Writes struct {
	store   *Store
	mutex   sync.Mutex
	pending []*expectation
	// awaiting admits one Await at a time.
	awaiting chan struct{}
}

// expectation is something that the view must come to show.
type expectation struct {
	collection *collection
	at         place
	// since is when it was known to hold in the cluster.
	since time.Time
	// The view must reach version, and show the object of the uid gone as terminating or not at all.
	version uint64
	gone    string
	// asks means that the API server has yet to be asked what is there, at askAt or later.
	asks  bool
	askAt time.Time
	// outdated is a resourceVersion that has met a Conflict. If the view gets past it by askAt, there is no need to ask.
	outdated string
}

// NewWrites starts the record of one writer, such as the reconciler of one subject.
func (s *Store) NewWrites() *Writes {
	return &Writes{store: s, awaiting: make(chan struct{}, 1)}
}

// Wrote remembers a write made by other means, given the object that the API server answered with.
func (w *Writes) Wrote(object *unstructured.Unstructured) {
	at := place{object.GetNamespace(), object.GetName()}
	c := w.store.started(object.GetAPIVersion(), object.GetKind(), at)
	w.add(&expectation{collection: c, at: at, version: versionOf(object.GetResourceVersion())})
}

// add ignores a kind that is not watched yet, whose first list will hold the write.
func (w *Writes) add(e *expectation) {
	if e.collection == nil {
		return
	}
	e.since = time.Now()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.pending = append(w.pending, e)
}

// Apply performs one operation and remembers it. It checks no scope: see [CheckScope].
func (w *Writes) Apply(ctx context.Context, operation *pb.Operation) error {
	at := place{operation.GetNamespace(), operation.GetName()}
	e := &expectation{at: at}
	if c := w.store.started(operation.GetApiVersion(), operation.GetKind(), at); c != nil {
		if before := c.get(at); before != nil && operation.GetVerb() == pb.Verb_VERB_DELETE {
			e.gone = before.UID
		}
	}
	written, err := w.store.send(ctx, operation)
	e.collection = w.store.started(operation.GetApiVersion(), operation.GetKind(), at)
	switch {
	case err == nil:
		e.version = written
	case apierrors.IsConflict(err) && pinOf(operation) != "":
		e.asks, e.askAt, e.outdated = true, time.Now().Add(watchTime), pinOf(operation)
	case isBehind(err):
		e.gone, e.asks = "", true
	case isRefusal(err) || w.store.client == nil:
		return err
	default:
		e.gone, e.asks, e.askAt = "", true, time.Now().Add(settleTime)
	}
	w.add(e)
	return err
}

// isBehind tells an answer that shows, or may show, the view to be out of date. A JSON Patch whose test fails is Invalid.
func isBehind(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
}

// isRefusal tells a failure after which the write has certainly not happened.
func isRefusal(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return utilnet.IsConnectionRefused(err)
	}
	status := answer.Status()
	isClientError := status.Code >= 400 && status.Code < 500 && status.Code != http.StatusRequestTimeout
	return isClientError || strings.Contains(status.Message, "failed calling webhook") || strings.Contains(status.Message, "denied the request")
}

// Await returns once the store shows every write so far. If ctx ends first, the rest is left for the next call.
func (w *Writes) Await(ctx context.Context) error {
	select {
	case w.awaiting <- struct{}{}:
		defer func() { <-w.awaiting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	w.mutex.Lock()
	pending := slices.Clone(w.pending)
	w.mutex.Unlock()
	met := 0
	defer func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.pending = slices.Delete(w.pending, 0, met)
	}()
	for _, e := range pending {
		if err := e.await(ctx); err != nil {
			return fmt.Errorf("waiting to see %s: %w", nameOf(e.collection.key.kind.Kind, e.at.namespace, e.at.name), err)
		}
		met++
	}
	return nil
}

func (e *expectation) await(ctx context.Context) error {
	c := e.collection
	if e.asks && e.outdated != "" && e.isOvertaken(ctx) {
		return nil
	} else if e.asks {
		if err := e.ask(ctx); err != nil {
			return err
		}
	}
	return c.await(ctx, func() bool {
		object := c.objects.byPlace[e.at]
		isGone := e.gone == "" || object == nil || object.UID != e.gone || object.Terminating
		isMet := c.listedAt.After(e.since) || (c.version >= e.version && isGone)
		if !isMet && time.Since(e.since) > relistAfter {
			c.relist()
		}
		return isMet
	})
}

func (e *expectation) isOvertaken(ctx context.Context) bool {
	ctx, cancel := context.WithDeadline(ctx, e.askAt)
	defer cancel()
	return e.collection.await(ctx, func() bool {
		object := e.collection.objects.byPlace[e.at]
		return object == nil || versionOf(object.ResourceVersion) > versionOf(e.outdated)
	}) == nil
}

// ask turns a doubt into an expectation, by reading the object from the API server.
func (e *expectation) ask(ctx context.Context) error {
	if err := sleep(ctx, time.Until(e.askAt)); err != nil {
		return err
	}
	c := e.collection
	c.mutex.RLock()
	resource, before := c.resource, c.objects.byPlace[e.at]
	c.mutex.RUnlock()
	if resource != nil {
		// A list by name needs no right beyond those of the watch.
		options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", e.at.name).String()}
		found, err := resource.metadata.Namespace(e.at.namespace).List(ctx, options)
		switch {
		case err != nil && !apierrors.IsNotFound(err):
			return err
		case err == nil && len(found.Items) > 0:
			e.version = versionOf(found.Items[0].GetResourceVersion())
		case before != nil:
			e.gone = before.UID
		}
	}
	e.asks, e.since = false, time.Now()
	return nil
}

// send makes the API call, and returns the resourceVersion that it led to. There is none for a deletion.
func (s *Store) send(ctx context.Context, operation *pb.Operation) (uint64, error) {
	if s.client == nil {
		return 0, errors.New("a memory store has no cluster to write to")
	}
	body, err := Bytes(operation.GetBody())
	if err != nil {
		return 0, apierrors.NewBadRequest(err.Error())
	}
	var request *rest.Request
	switch name := operation.GetName(); operation.GetVerb() {
	case pb.Verb_VERB_CREATE:
		request = s.client.Post().SetHeader("Content-Type", runtime.ContentTypeJSON).Param("fieldManager", fieldManager)
	case pb.Verb_VERB_PATCH:
		format := types.MergePatchType
		if operation.GetPatchType() == pb.PatchType_PATCH_TYPE_JSON {
			format = types.JSONPatchType
		}
		request = s.client.Patch(format).Name(name).SubResource(strings.Fields(operation.GetSubresource())...).Param("fieldManager", fieldManager)
	case pb.Verb_VERB_DELETE:
		request = s.client.Delete().Name(name).SetHeader("Content-Type", runtime.ContentTypeJSON)
	default:
		return 0, apierrors.NewBadRequest(fmt.Sprintf("the verb %s is unknown", operation.GetVerb()))
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	request = addressed(request, operation.GetApiVersion(), operation.GetResource(), operation.GetNamespace())
	version, err := versionAfter(ctx, request.SetHeader("Accept", onlyMetadata).Body(body))
	if operation.GetVerb() == pb.Verb_VERB_DELETE {
		return 0, err
	}
	return version, err
}

var answers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// versionAfter reuses its buffer, since answers to writes would be a tenth of all garbage.
func versionAfter(ctx context.Context, request *rest.Request) (uint64, error) {
	stream, err := request.Stream(ctx)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	answer := answers.Get().(*bytes.Buffer)
	defer answers.Put(answer)
	answer.Reset()
	_, err = answer.ReadFrom(stream)
	return versionOf(gjson.GetBytes(answer.Bytes(), "metadata.resourceVersion").Str), err
}

// pinOf returns the resourceVersion that a patch requires, or "".
func pinOf(operation *pb.Operation) string {
	path := "metadata.resourceVersion"
	if operation.GetPatchType() == pb.PatchType_PATCH_TYPE_JSON {
		path = `#(path=="/metadata/resourceVersion").value`
	}
	return gjson.GetBytes(operation.GetBody().GetRaw(), path).Str
}

// Raw wraps JSON text for the planner.
func Raw(text []byte) *pb.Json {
	return &pb.Json{Form: &pb.Json_Raw{Raw: text}}
}

// Bytes returns a document of either form as JSON text, and nil for an absent one.
func Bytes(document *pb.Json) ([]byte, error) {
	if value := document.GetValue(); value != nil {
		return value.MarshalJSON()
	}
	return document.GetRaw(), nil
}
