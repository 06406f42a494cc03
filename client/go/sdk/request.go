package sdk

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "podplan/podplanv1"
)

// Field numbers of the contract. The first two are the same in every request.
const (
	objectsField     protowire.Number = 3
	factsField       protowire.Number = 4
	itemsField       protowire.Number = 1
	rawField         protowire.Number = 1
	updatePodsField  protowire.Number = 12
	spreadPodsField  protowire.Number = 3
	longestFieldHead                  = 11
)

// Request is a message together with parts that are encoded already. Sending it copies their bytes and does no more.
type Request struct {
	// Message is a PlanUpdateRequest, a PlanSpreadRequest or a PlanInjectionRequest.
	Message proto.Message
	// Objects are added to the message's `objects.items`. The planner is fastest with pods by namespace and name.
	Objects []*Object
	// Pods are added to the message's `facts.pods`.
	Pods []EncodedFacts
	// Resources sends the resources of pods' containers, which only the option in-place-resize reads.
	Resources bool
}

// Whole returns the message as the planner receives it.
func (r *Request) Whole() (proto.Message, error) {
	wire, err := r.encode(func(size int) []byte { return make([]byte, 0, size) })
	if err != nil {
		return nil, err
	}
	whole := r.Message.ProtoReflect().New().Interface()
	return whole, proto.Unmarshal(wire, whole)
}

// JSON returns the request as protobuf JSON, which the command line replays with -f. It may hold secrets.
func (r *Request) JSON() ([]byte, error) {
	whole, err := r.Whole()
	if err != nil {
		return nil, err
	}
	return protojson.Marshal(whole)
}

// encode writes the message with the encoded parts inside its form, into a buffer of the capacity that it asks for.
func (r *Request) encode(allocate func(size int) []byte) ([]byte, error) {
	form, podsField, err := r.form()
	if err != nil {
		return nil, err
	}
	head, err := proto.Marshal(r.Message)
	if err != nil {
		return nil, err
	}
	if form == 0 {
		return append(allocate(len(head)), head...), nil
	}
	before, inside, after := cutField(head, form)
	size := len(inside)
	for _, object := range r.Objects {
		size += len(object.item(r.Resources))
	}
	for _, pod := range r.Pods {
		size += protowire.SizeTag(podsField) + len(pod.wire)
	}
	wire := append(append(allocate(len(head)+longestFieldHead+size), before...), after...)
	wire = protowire.AppendVarint(protowire.AppendTag(wire, form, protowire.BytesType), uint64(size))
	wire = append(wire, inside...)
	for _, object := range r.Objects {
		wire = append(wire, object.item(r.Resources)...)
	}
	for _, pod := range r.Pods {
		wire = append(protowire.AppendTag(wire, podsField, protowire.BytesType), pod.wire...)
	}
	return wire, nil
}

// form returns the field that the encoded parts go in, or 0 if there are none; and for facts, the field of the pods.
func (r *Request) form() (form, pods protowire.Number, err error) {
	var hasFacts bool
	switch message := r.Message.(type) {
	case *pb.PlanUpdateRequest:
		hasFacts, pods = message.GetFacts() != nil, updatePodsField
	case *pb.PlanSpreadRequest:
		hasFacts, pods = message.GetFacts() != nil, spreadPodsField
	case *pb.PlanInjectionRequest:
	default:
		return 0, 0, fmt.Errorf("a %T is no request of the planner", r.Message)
	}
	switch {
	case hasFacts && len(r.Objects) > 0:
		return 0, 0, errors.New("a request in the Facts form takes Pods, not Objects")
	case !hasFacts && len(r.Pods) > 0:
		return 0, 0, errors.New("a request with Pods needs facts in its message")
	case len(r.Pods) > 0:
		return factsField, pods, nil
	case len(r.Objects) > 0:
		return objectsField, 0, nil
	}
	return 0, 0, nil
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

// codec encodes a Request into a pooled buffer, and leaves every other message to protobuf.
type codec struct {
	encoding.CodecV2
}

func newCodec() codec {
	return codec{encoding.GetCodecV2(grpcproto.Name)}
}

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	request, ok := message.(*Request)
	if !ok {
		return c.CodecV2.Marshal(message)
	}
	wire, err := request.encode(func(size int) []byte {
		if mem.IsBelowBufferPoolingThreshold(size) {
			return make([]byte, 0, size)
		}
		return (*requestBuffers.Get(size))[:0]
	})
	if err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(&wire, requestBuffers)}, nil
}
