package sdk

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/go-faster/jx"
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
func answerTo(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	text, _ := result.Raw()
	return text, result.Error()
}

func (r *served) get(namespace string, options metav1.ListOptions) *rest.Request {
	return addressed(r.client.Get(), r.apiVersion, r.resource, namespace).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (r *served) watch(ctx context.Context, namespace string, options metav1.ListOptions, read objectReader) (watch.Interface, error) {
	options.Watch = true
	stream, err := r.get(namespace, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(0, "GET", "ClientWatchDecoding")
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 0, 16<<10), math.MaxInt)
	return watch.NewStreamWatcher(eventLines{lines, stream, r.apiVersion, read}, reporter), nil
}

type objectReader func(d *jx.Decoder, apiVersion string) (*Object, error)

// eventLines is a [watch.Decoder] for the API server's JSON, which has one event on each line.
type eventLines struct {
	lines      *bufio.Scanner
	stream     io.Closer
	apiVersion string
	read       objectReader
}

func (e eventLines) Close() { _ = e.stream.Close() }

func (e eventLines) Decode() (kind watch.EventType, object runtime.Object, err error) {
	// A stream that breaks leaves half a line.
	if !e.lines.Scan() || e.lines.Err() != nil {
		return "", nil, cmp.Or(e.lines.Err(), io.EOF)
	}
	kind = watch.EventType(gjson.GetBytes(e.lines.Bytes(), "type").Str)
	err = eachFieldOf(e.lines.Bytes(), func(d *jx.Decoder, key []byte) error {
		switch {
		case string(key) != "object":
			return d.Skip()
		case kind == watch.Error:
			raw, err := d.Raw()
			object = new(metav1.Status)
			return cmp.Or(err, json.Unmarshal(raw, object))
		}
		read, err := e.read(d, e.apiVersion)
		object = watched{read}
		return err
	})
	if err != nil || object == nil {
		return "", nil, errors.New("an event is not JSON")
	}
	return kind, object, nil
}

// watched is an event's object, with what client-go asks of one.
type watched struct{ *Object }

func (w watched) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (w watched) DeepCopyObject() runtime.Object   { return w }
func (w watched) GetResourceVersion() string       { return w.ResourceVersion }
