package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"unique"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	pb "podplan/podplanv1"
)

// Object is one version of a Kubernetes object, trimmed and encoded. It never changes, and must not be changed.
type Object struct {
	// wire is the object as an entry of `objects.items`.
	wire mem.SliceBuffer
	// trim is nil for a whole object.
	trim *trim

	APIVersion, Kind     string
	Namespace, Name      string
	UID, ResourceVersion string
	Owners               []Owner
	Terminating          bool

	generation int64
	// milestones is set for a pod.
	milestones milestones
	labels     labelList
	jsonSize   int
	// reach is filled in by [Kinds.reachOf].
	reach atomic.Pointer[reach]
	// spec is set by a store, for the kinds that count generations.
	spec *specVersion
}

// Owner is an owner reference.
type Owner struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// Encode trims an object, given as the content of an Unstructured, to what the planner reads, and encodes it. It
// neither changes nor keeps the content. To encode each version only once, put objects in a [Store].
func Encode(content map[string]any) (*Object, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	whole := gjson.ParseBytes(text)
	object := describe(whole)
	return object, object.encode(whole, generatedTrims[object.groupKind()])
}

// encode completes what describe has begun.
func (o *Object) encode(content gjson.Result, trim *trim) error {
	if o.Kind == "" || o.APIVersion == "" || o.Name == "" {
		return errors.New("an object needs an apiVersion, a kind and a metadata.name")
	}
	w := writers.Get().(*jsonWriter)
	defer writers.Put(w)
	w.object(o.APIVersion, o.Kind, content, trim)
	o.wire, o.jsonSize, o.trim = asItem(w.text), len(w.text), trim
	if o.groupKind() == podKind.GroupKind() {
		o.milestones = milestonesOf(w.text)
	}
	return nil
}

// describe reads all of an Object but its encoding. It keeps nothing of the text.
func describe(content gjson.Result) *Object {
	object, unread := new(Object), 3
	content.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "apiVersion":
			object.APIVersion, unread = shared(value), unread-1
		case "kind":
			object.Kind, unread = shared(value), unread-1
		case "metadata":
			value.ForEach(object.readMetadata)
			unread--
		}
		return unread > 0
	})
	return object
}

func (o *Object) readMetadata(key, value gjson.Result) bool {
	switch key.Str {
	case "namespace":
		o.Namespace = shared(value)
	case "name":
		o.Name = strings.Clone(value.Str)
	case "uid":
		o.UID = strings.Clone(value.Str)
	case "resourceVersion":
		o.ResourceVersion = strings.Clone(value.Str)
	case "generation":
		o.generation = value.Int()
	case "deletionTimestamp":
		o.Terminating = value.Type != gjson.Null
	case "labels":
		for key, value := range value.ForEach {
			if key.Exists() {
				o.labels = append(o.labels, label{shared(key), shared(value)})
			}
		}
	case "ownerReferences":
		for _, owner := range value.Array() {
			text := func(key string) string { return shared(owner.Get(key)) }
			o.Owners = append(o.Owners, Owner{text("apiVersion"), text("kind"), text("name"), text("uid"), owner.Get("controller").Bool()})
		}
	}
	return true
}

// shared is a string that many objects have alike.
func shared(value gjson.Result) string { return unique.Make(value.Str).Value() }

// asItem frames JSON text as Objects{items: [Json{raw}]}.
func asItem(text []byte) []byte {
	inner := protowire.SizeTag(rawField) + protowire.SizeBytes(len(text))
	wire := make([]byte, 0, protowire.SizeTag(itemsField)+protowire.SizeBytes(inner))
	wire = protowire.AppendVarint(protowire.AppendTag(wire, itemsField, protowire.BytesType), uint64(inner))
	return protowire.AppendBytes(protowire.AppendTag(wire, rawField, protowire.BytesType), text)
}

// JSON is the trimmed object. The bytes are shared.
func (o *Object) JSON() []byte {
	return o.wire[len(o.wire)-o.jsonSize:]
}

// Into decodes the trimmed object into a struct or a map.
func (o *Object) Into(target any) error {
	if content, ok := target.(*map[string]any); ok {
		return utiljson.Unmarshal(o.JSON(), content)
	}
	return json.Unmarshal(o.JSON(), target)
}

// Label returns the value of a label, or "".
func (o *Object) Label(key string) string {
	return o.labels.Get(key)
}

// Ref names the object for the planner.
func (o *Object) Ref() *pb.ObjectRef {
	return &pb.ObjectRef{Group: o.groupKind().Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func (o *Object) String() string {
	return nameOf(o.Kind, o.Namespace, o.Name)
}

func nameOf(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

func (o *Object) groupKind() schema.GroupKind {
	return groupKindOf(o.APIVersion, o.Kind)
}

func groupKindOf(apiVersion, kind string) schema.GroupKind {
	group, _, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		group = ""
	}
	return schema.GroupKind{Group: group, Kind: kind}
}

func (o *Object) readsLike(other *Object) bool {
	return o != nil && other != nil && bytes.Equal(o.wire, other.wire)
}

func (o *Object) isOwnedBy(uid string) bool {
	for _, owner := range o.Owners {
		if owner.UID == uid {
			return true
		}
	}
	return false
}

// controller returns the owner that manages the object, or nil.
func (o *Object) controller() *Owner {
	for i := range o.Owners {
		if o.Owners[i].Controller {
			return &o.Owners[i]
		}
	}
	return nil
}

func mapAt(content map[string]any, key string) map[string]any {
	found, _ := content[key].(map[string]any)
	return found
}

func listAt(content map[string]any, key string) []any {
	found, _ := content[key].([]any)
	return found
}

func textAt(content map[string]any, key string) string {
	found, _ := content[key].(string)
	return found
}
