package sdk

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unique"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"podplan/internal/testplanner"
	pb "podplan/podplanv1"
)

// largeFleet has enough pods for summaries, and counts the whole pods of each call.
type largeFleet struct {
	*testing.T
	client  *Client
	objects []*Object
	whole   []int
	// refuses makes the planner one that knows no summaries.
	refuses bool
}

func newLargeFleet(t *testing.T) *largeFleet {
	f := &largeFleet{T: t}
	f.client = must(Dial(testplanner.OnSocket(t), WithDialOptions(grpc.WithUnaryInterceptor(f.intercept))))
	t.Cleanup(func() { f.client.Close() })
	store, _ := snapshot(sidecars, nil)
	f.objects = must(store.List(t.Context(), ListingOf(SidecarSet, "", ""), &pb.Listing{ApiVersion: "apps/v1", Kind: "ControllerRevision"}))
	pods := must(store.List(t.Context(), ListingOf(podKind, "", "")))
	for number := range fewestSummarized {
		pod := pods[number%len(pods)]
		f.objects = append(f.objects, must(encodeJSON([]byte(strings.ReplaceAll(string(pod.JSON()), pod.Name, fmt.Sprint("pod-", number))))))
	}
	return f
}

func (f *largeFleet) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	var sent pb.PlanUpdateRequest
	must(0, proto.Unmarshal(must(request.(encoder).encode()).Materialize(), &sent))
	whole := 0
	for _, item := range sent.GetObjects().GetItems() {
		if strings.HasPrefix(string(item.GetRaw()), `{"apiVersion":"v1","kind":"Pod"`) {
			whole++
		}
	}
	if f.whole = append(f.whole, whole); f.refuses && whole < fewestSummarized {
		return status.Error(codes.InvalidArgument, "objects.items[3]: must be UTF-8 JSON")
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// plan fails unless the plan is that of whole pods, and its calls had so many of them.
func (f *largeFleet) plan(whole ...int) {
	f.Helper()
	form := &pb.Objects{Subject: f.objects[0].Ref(), Listed: []*pb.Listing{{Kind: "*"}}}
	request := &Request{Objects: f.objects, Message: &pb.PlanUpdateRequest{
		Now: &timestamppb.Timestamp{Seconds: 1_900_000_000}, Form: &pb.PlanUpdateRequest_Objects{Objects: form},
	}}
	want := must(f.client.PlanUpdate(f.Context(), &Request{Message: must(request.Whole())}))
	f.whole = nil
	if got := must(f.client.PlanUpdate(f.Context(), request)); !proto.Equal(got, want) || !slices.Equal(f.whole, whole) {
		f.Errorf("the calls had %v whole pods, not %v, and gave\n%v\nfor\n%v", f.whole, whole, got, want)
	}
}

func (f *largeFleet) edit(position int, old, next string) {
	f.objects[position] = must(encodeJSON([]byte(strings.Replace(string(f.objects[position].JSON()), old, next, 1))))
}

func TestOnlyPodsThatChangedOrArePatchedAreSentWhole(t *testing.T) {
	f := newLargeFleet(t)
	f.plan(fewestSummarized)
	f.plan(0)
	f.edit(len(f.objects)-1, `"resourceVersion":"`, `"resourceVersion":"9`)
	f.plan(1)
	f.edit(0, `"paused":true`, `"paused":false`)
	f.plan(0, 1)
}

func TestAPlannerThatRefusesSummariesGetsWholePods(t *testing.T) {
	f := newLargeFleet(t)
	f.plan(fewestSummarized)
	f.refuses = true
	f.plan(0, fewestSummarized)
}

func TestAPodKeepsOneSummaryForEachOfItsLastFewSubjects(t *testing.T) {
	pod, kept := must(encodeJSON([]byte(resizing))), ""
	for _, name := range "abcdefghf" {
		s := &summarized{Request: &Request{Objects: []*Object{pod}}, subject: unique.Make(subjectKey{name: string(name)})}
		s.keep(&pb.Summaries{Made: []*pb.Summary{{}}, Shapes: [][]byte{nil}})
	}
	for s := pod.summaries.Load(); s != nil; s = s.next {
		kept += s.subject.Value().name
	}
	if kept != "fhgedc" {
		t.Errorf("kept %s", kept)
	}
}
