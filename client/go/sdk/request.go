package sdk

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "podplan/podplanv1"
)

// Field numbers of the contract. Each is the same in every request that has the field.
const (
	objectsField protowire.Number = 3
	factsField   protowire.Number = 4
	itemsField   protowire.Number = 1
	shapesField  protowire.Number = 7
	rawField     protowire.Number = 1
	podsField    protowire.Number = 12
)

// Request is a message together with parts that are encoded already. Sending it passes their bytes on and does no more.
type Request struct {
	// Message is the request of any RPC that takes objects or facts.
	Message proto.Message
	// Objects are added to the message's `objects.items`, and how they were trimmed to `objects.trimmed`. The
	// planner is fastest with pods by namespace and name.
	Objects []*Object
	// Pods are added to the message's `facts.pods`.
	Pods []EncodedFacts
}

// Whole returns the message as the planner receives it.
func (r *Request) Whole() (proto.Message, error) {
	wire, err := r.encode()
	if err != nil {
		return nil, err
	}
	defer wire.Free()
	whole := r.Message.ProtoReflect().New().Interface()
	return whole, proto.Unmarshal(wire.Materialize(), whole)
}

// JSON returns the request as protobuf JSON, which the command line replays with -f. It may hold secrets.
func (r *Request) JSON() ([]byte, error) {
	whole, err := r.Whole()
	if err != nil {
		return nil, err
	}
	return protojson.Marshal(whole)
}

func (r *Request) encode() (mem.BufferSlice, error) {
	return r.encodeAs(new(pb.Objects), func(parts mem.BufferSlice, object *Object) mem.BufferSlice { return append(parts, &object.wire) })
}

// encodeAs puts the encoded parts inside the message's form, and hands gRPC their own bytes. added is merged into the
// form, and add appends what stands for one object.
func (r *Request) encodeAs(added *pb.Objects, add func(mem.BufferSlice, *Object) mem.BufferSlice) (mem.BufferSlice, error) {
	form, err := r.form()
	if err != nil {
		return nil, err
	}
	head, err := proto.Marshal(r.Message)
	if err != nil || form == 0 {
		return mem.BufferSlice{mem.SliceBuffer(head)}, err
	}
	// A few shapes fit too.
	parts := make(mem.BufferSlice, 1, 16+len(r.Objects)+len(r.Pods))
	var trims []*trim
	for _, object := range r.Objects {
		parts = add(parts, object)
		if object.trim != nil && !slices.Contains(trims, object.trim) {
			trims, added.Trimmed = append(trims, object.trim), append(added.Trimmed, object.trim.stated)
		}
	}
	for i := range r.Pods {
		parts = append(parts, &r.Pods[i].wire)
	}
	before, inside, after := cutField(head, form)
	// Messages that follow each other are merged.
	if inside, err = (proto.MarshalOptions{}).MarshalAppend(slices.Clip(inside), added); err != nil {
		return nil, err
	}
	opening := protowire.AppendVarint(protowire.AppendTag(nil, form, protowire.BytesType), uint64(len(inside)+parts[1:].Len()))
	parts[0] = mem.SliceBuffer(bytes.Join([][]byte{before, after, opening, inside}, nil))
	return parts, nil
}

// form returns the field that the encoded parts go in, or 0 if there are none.
func (r *Request) form() (protowire.Number, error) {
	var hasFacts bool
	switch message := r.Message.(type) {
	case *pb.PlanUpdateRequest:
		hasFacts = message.GetFacts() != nil
	case *pb.PlanSpreadRequest:
		hasFacts = message.GetFacts() != nil
	case *pb.PlanInjectionRequest, *pb.ReviewRequest, *pb.ConvertRequest, *pb.MaskRequest:
	default:
		return 0, fmt.Errorf("a %T is no request of the planner", r.Message)
	}
	switch {
	case hasFacts && len(r.Objects) > 0:
		return 0, errors.New("a request in the Facts form takes Pods, not Objects")
	case !hasFacts && len(r.Pods) > 0:
		return 0, errors.New("a request with Pods needs facts in its message")
	case len(r.Pods) > 0:
		return factsField, nil
	case len(r.Objects) > 0:
		return objectsField, nil
	}
	return 0, nil
}

// cutField splits a message that proto.Marshal made around the content of one of its embedded messages.
func cutField(message []byte, field protowire.Number) (before, inside, after []byte) {
	for at := 0; at < len(message); {
		number, _, length := protowire.ConsumeField(message[at:])
		if length < 0 {
			break
		}
		if number == field {
			inside, _ = protowire.ConsumeBytes(message[at+protowire.SizeTag(field):])
			return message[:at], inside, message[at+length:]
		}
		at += length
	}
	return message, nil, nil
}

type encoder interface {
	encode() (mem.BufferSlice, error)
}

// codec encodes a Request, and leaves every other message to protobuf.
type codec struct {
	encoding.CodecV2
}

func newCodec() codec {
	return codec{encoding.GetCodecV2(grpcproto.Name)}
}

// Unmarshal joins the frames itself. For a message above 32 KiB, gRPC's own pool would first clear a whole MiB.
func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	if len(data) > 1 {
		data = mem.BufferSlice{mem.SliceBuffer(data.Materialize())}
	}
	return c.CodecV2.Unmarshal(data, message)
}

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if request, ok := message.(encoder); ok {
		return request.encode()
	}
	return c.CodecV2.Marshal(message)
}
