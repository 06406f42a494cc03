package sdk

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// served is the way to the objects of a kind. They stay text, since most of each is dropped unread.
type served struct {
	client     rest.Interface
	metadata   metadata.Getter
	kind       schema.GroupVersionKind
	apiVersion string
	resource   string
	isStored   bool
}

// addressed completes a request's path. An empty namespace stands for all, or for none.
func addressed(request *rest.Request, apiVersion, resource, namespace string) *rest.Request {
	root := "/apis"
	if groupKindOf(apiVersion, "").Group == "" {
		root = "/api"
	}
	return request.AbsPath(root, apiVersion).NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}

// answerTo gives a refusal as the API server's Status.
func answerTo(ctx context.Context, request *rest.Request) (gjson.Result, error) {
	result := request.Do(ctx)
	text, _ := result.Raw()
	return gjson.ParseBytes(text), result.Error()
}

func (r *served) get(namespace string, options metav1.ListOptions) *rest.Request {
	return addressed(r.client.Get(), r.apiVersion, r.resource, namespace).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (r *served) watch(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	stream, err := r.get(namespace, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(0, "GET", "ClientWatchDecoding")
	return watch.NewStreamWatcher(eventLines{bufio.NewReaderSize(stream, 16<<10), stream}, reporter), nil
}

// eventLines is a [watch.Decoder] for the API server's JSON, which has one event on each line.
type eventLines struct {
	lines  *bufio.Reader
	stream io.Closer
}

func (e eventLines) Close() { _ = e.stream.Close() }

func (e eventLines) Decode() (watch.EventType, runtime.Object, error) {
	line, err := e.lines.ReadString('\n')
	if err != nil {
		return "", nil, err
	}
	if !gjson.Valid(line) {
		return "", nil, errors.New("an event is not JSON")
	}
	kind, object := watch.EventType(gjson.Get(line, "type").Str), gjson.Get(line, "object")
	if kind == watch.Error {
		status := new(metav1.Status)
		return kind, status, json.Unmarshal([]byte(object.Raw), status)
	}
	return kind, watched{object}, nil
}

// watched is an event's object, with what client-go asks of one.
type watched struct{ gjson.Result }

func (w watched) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (w watched) DeepCopyObject() runtime.Object   { return w }
func (w watched) GetResourceVersion() string       { return w.Get("metadata.resourceVersion").Str }
