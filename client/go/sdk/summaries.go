package sdk

import (
	"context"
	"errors"
	"unique"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	pb "podplan/podplanv1"
)

const (
	// A plan that patches summarized pods takes a second call. With fewer objects, that costs more than summaries save.
	fewestSummarized = 150
	// mostSummarizedRounds is enough, except near the limit on operations or among several builds of the planner.
	mostSummarizedRounds = 3
	// mostSummaries of one pod are kept, for the subjects that made one last. That bounds their memory by the pod's own.
	mostSummaries = 6
)

// summary stands for a pod in the requests for one subject. It never changes.
type summary struct {
	subject unique.Handle[subjectKey]
	// wire is an entry of `objects.items`.
	wire mem.SliceBuffer
	// shape is an entry of `objects.shapes`, held once for all that have it.
	shape unique.Handle[string]
	// next is for another subject.
	next *summary
}

type subjectKey struct{ group, kind, namespace, name string }

func (s *summary) find(subject unique.Handle[subjectKey]) *summary {
	for s != nil && s.subject != subject {
		s = s.next
	}
	return s
}

// without keeps at most so many of the others.
func (s *summary) without(subject unique.Handle[subjectKey], most int) *summary {
	switch {
	case s == nil || most == 0:
		return nil
	case s.subject == subject:
		return s.next.without(subject, most)
	}
	if next := s.next.without(subject, most-1); next != s.next {
		return &summary{s.subject, s.wire, s.shape, next}
	}
	return s
}

// summarized is a Request that sends each pod's summary in its place, where it has one. Of two subjects that store
// theirs at once one may lose, and then sends that pod whole once more.
type summarized struct {
	*Request
	subject unique.Handle[subjectKey]
	// offset is the number of items that the message has of its own.
	offset int
}

// summarizedOf returns nil for a request that is better sent whole.
func summarizedOf(request *Request) *summarized {
	message, _ := request.Message.(*pb.PlanUpdateRequest)
	ref := message.GetObjects().GetSubject()
	if len(request.Objects) < fewestSummarized || ref == nil || message.GetEdit() != nil || message.GetObjects().GetSummarize() {
		return nil
	}
	subject := unique.Make(subjectKey{ref.GetGroup(), ref.GetKind(), ref.GetNamespace(), ref.GetName()})
	return &summarized{request, subject, len(message.GetObjects().GetItems())}
}

func (s *summarized) encode() (mem.BufferSlice, error) {
	var last unique.Handle[string]
	isSent := map[unique.Handle[string]]bool{}
	return s.encodeAs(&pb.Objects{Summarize: true}, func(parts mem.BufferSlice, object *Object) mem.BufferSlice {
		found := object.summaries.Load().find(s.subject)
		if found == nil {
			return append(parts, &object.wire)
		}
		if found.shape != last && !isSent[found.shape] {
			isSent[found.shape], parts = true, append(parts, mem.SliceBuffer(found.shape.Value()))
		}
		last = found.shape
		return append(parts, &found.wire)
	})
}

// errSendWhole ends an attempt with summaries.
var errSendWhole = errors.New("the request must be sent with whole pods")

// plan asks again, about the same objects, until the summaries were sufficient.
func (s *summarized) plan(ctx context.Context, c *Client) (*pb.PlanUpdateResponse, error) {
	for range mostSummarizedRounds {
		response := new(pb.PlanUpdateResponse)
		if err := c.invoke(ctx, pb.Planner_PlanUpdate_FullMethodName, s, response); status.Code(err) == codes.InvalidArgument {
			// The planner may know no summaries. Or the call's limits, which go by its size, were too low.
			break
		} else if err != nil {
			return nil, err
		}
		answer := response.GetSummaries()
		s.keep(answer)
		if response.Summaries = nil; len(answer.GetInsufficient()) == 0 {
			return response, nil
		}
		for _, item := range answer.GetInsufficient() {
			s.forget(s.objectAt(item))
		}
	}
	for _, object := range s.Objects {
		s.forget(object)
	}
	return nil, errSendWhole
}

func (s *summarized) objectAt(item uint32) *Object {
	if position := int64(item) - int64(s.offset); position >= 0 && position < int64(len(s.Objects)) {
		return s.Objects[position]
	}
	return nil
}

func (s *summarized) forget(object *Object) {
	if object != nil {
		object.summaries.Store(object.summaries.Load().without(s.subject, mostSummaries))
	}
}

func (s *summarized) keep(answer *pb.Summaries) {
	shapes := make([]unique.Handle[string], len(answer.GetShapes()))
	for position, text := range answer.GetShapes() {
		shapes[position] = unique.Make(string(protowire.AppendBytes(protowire.AppendTag(nil, shapesField, protowire.BytesType), text)))
	}
	for _, made := range answer.GetMade() {
		if object := s.objectAt(made.GetItem()); object != nil && int64(made.GetShape()) < int64(len(shapes)) {
			others := object.summaries.Load().without(s.subject, mostSummaries-1)
			object.summaries.Store(&summary{s.subject, asItem(made.GetRaw()), shapes[made.GetShape()], others})
		}
	}
}
