package sdk

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"unique"

	"github.com/go-faster/jx"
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
	// summaries are what the planner has made of this version, for each subject.
	summaries atomic.Pointer[summary]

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
	return encodeJSON(text)
}

func encodeJSON(text []byte) (*Object, error) {
	object := ofKindIn(text)
	return object, cmp.Or(object.read(jx.DecodeBytes(text), generatedTrims[object.groupKind()]), object.checkName())
}

// ofKindIn begins an Object. Its kind decides how the rest is read.
func ofKindIn(text []byte) *Object {
	field := func(key string) string { return unique.Make(gjson.GetBytes(text, key).Str).Value() }
	return &Object{APIVersion: field("apiVersion"), Kind: field("kind")}
}

// errNotAnObject stands for the decoder's own error, which quotes from a text that may be secret.
var errNotAnObject = errors.New("it is not a JSON object")

// read completes an Object that has its kind. It keeps nothing of the decoder's bytes.
func (o *Object) read(d *jx.Decoder, trim *trim) error {
	t, kept := trimmers.Get().(*trimmer), whole
	defer trimmers.Put(t)
	if trim != nil {
		kept = trim.root
	}
	if t.object(d, o, kept) != nil {
		return errNotAnObject
	}
	o.wire, o.jsonSize, o.trim = asItem(t.text), len(t.text), trim
	return nil
}

var errUnnamed = errors.New("an object needs an apiVersion, a kind and a metadata.name")

func (o *Object) checkName() error {
	if o.Kind == "" || o.APIVersion == "" || o.Name == "" {
		return errUnnamed
	}
	return nil
}

// nothing is the trim for an object of which only the description is wanted.
var nothing = &trim{root: new(branch)}

// describe reads the kind and the metadata of an object that is not sent to the planner.
func describe(text []byte) (*Object, error) {
	object := ofKindIn(text)
	return object, object.read(jx.DecodeBytes(text), nothing)
}

// readMetadata takes a value that is known to be JSON, so no read of it fails.
func (o *Object) readMetadata(key []byte, d *jx.Decoder) {
	own := func() string { text, _ := textOf(d); return string(text) }
	switch string(key) {
	case "namespace":
		o.Namespace = shared(d)
	case "name":
		o.Name = own()
	case "uid":
		o.UID = own()
	case "resourceVersion":
		o.ResourceVersion = own()
	case "generation":
		o.generation, _ = d.Int64()
	case "deletionTimestamp":
		o.Terminating = d.Next() != jx.Null
	case "labels":
		labels := make(labelList, 0, usualLabels)
		_ = eachField(d, func(d *jx.Decoder, key []byte) error {
			labels = append(labels, label{unique.Make(string(key)).Value(), shared(d)})
			return nil
		})
		o.labels = slices.Clone(labels)
	case "ownerReferences":
		_ = eachEntry(d, func(d *jx.Decoder) error {
			o.Owners = append(o.Owners, Owner{})
			return eachField(d, o.Owners[len(o.Owners)-1].read)
		})
	}
}

// usualLabels fit on the stack.
const usualLabels = 16

func (o *Owner) read(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "apiVersion":
		o.APIVersion = shared(d)
	case "kind":
		o.Kind = shared(d)
	case "name":
		o.Name = shared(d)
	case "uid":
		o.UID = shared(d)
	case "controller":
		var value jx.Raw
		value, err = d.Raw()
		o.Controller = bytes.HasSuffix(value, []byte("true"))
	default:
		err = d.Skip()
	}
	return err
}

// shared reads a string that many objects have alike.
func shared(d *jx.Decoder) string {
	text, _ := textOf(d)
	return unique.Make(string(text)).Value()
}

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
