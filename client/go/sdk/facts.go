package sdk

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	pb "podplan/podplanv1"
)

// EncodedFacts is the PodFacts of some pods, ready for [Request.Pods]. It never changes.
type EncodedFacts struct {
	wire mem.SliceBuffer
}

// EncodeFacts encodes the facts of some pods. To encode each version of a pod only once, use [CachedFacts].
func EncodeFacts(pods ...*pb.PodFacts) (encoded EncodedFacts, err error) {
	for _, facts := range pods {
		if encoded.wire, err = appendFacts(encoded.wire, facts); err != nil {
			return EncodedFacts{}, err
		}
	}
	return encoded, nil
}

func appendFacts(wire []byte, facts *pb.PodFacts) ([]byte, error) {
	wire = protowire.AppendVarint(protowire.AppendTag(wire, podsField, protowire.BytesType), uint64(proto.Size(facts)))
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(wire, facts)
}

// FactsCache holds the encoded facts of one workload's pods. The zero value is empty. It is not safe for concurrent use.
type FactsCache struct {
	entries, spare []factsEntry
	// wire has them end to end, so that the next call copies long runs and not each pod from a place of its own.
	wire []byte
}

type factsEntry struct {
	uid, version string
	// end is where its facts end in the wire.
	end int
}

type span struct{ from, to int }

func (c *FactsCache) spanOf(position int) span {
	if position == 0 {
		return span{0, c.entries[0].end}
	}
	return span{c.entries[position-1].end, c.entries[position].end}
}

// factsFinder looks for each pod after the last one found, and makes a table only once a pod is not there.
type factsFinder struct {
	known     []factsEntry
	next      int
	positions map[string]int
}

// find returns the position of this very version of a pod.
func (f *factsFinder) find(pod *factsEntry) (at int, found bool) {
	if at = f.next; at >= len(f.known) || f.known[at].uid != pod.uid {
		if f.positions == nil {
			f.positions = make(map[string]int, len(f.known))
			for position, entry := range f.known {
				f.positions[entry.uid] = position
			}
		}
		if at, found = f.positions[pod.uid]; !found {
			return 0, false
		}
	}
	f.next = at + 1
	return at, f.known[at].version == pod.version && pod.uid != "" && pod.version != ""
}

// CachedFacts returns the facts of the pods, and calls describe only for those whose uid and resourceVersion, as
// identify gives them, the last call did not have. It is fastest if pods keep their order. If describe reads anything
// but the pod, start a new cache when that changes.
func CachedFacts[Pod any](
	cache *FactsCache, pods []Pod,
	identify func(Pod) (uid, resourceVersion string), describe func(Pod) (*pb.PodFacts, error),
) ([]EncodedFacts, error) {
	entries := slices.Grow(cache.spare[:0], len(pods))[:len(pods)]
	// In a loop of its own, the processor fetches many pods from memory at once.
	for i, pod := range pods {
		entries[i].uid, entries[i].version = identify(pod)
	}
	var pieces [][]byte
	var fresh []byte
	finder, run, size := factsFinder{known: cache.entries}, span{}, 0
	for i, pod := range pods {
		if at, found := finder.find(&entries[i]); found {
			kept := cache.spanOf(at)
			if kept.from != run.to {
				pieces, run.from = append(pieces, cache.wire[run.from:run.to]), kept.from
			}
			run.to, size = kept.to, size+kept.to-kept.from
		} else {
			facts, err := describe(pod)
			if err == nil {
				fresh, err = appendFacts(spareAfter(fresh), facts)
			}
			if err != nil {
				return nil, err
			}
			pieces, run.from, size = append(pieces, cache.wire[run.from:run.to], fresh), run.to, size+len(fresh)
		}
		entries[i].end = size
	}
	cache.wire = bytes.Join(append(pieces, cache.wire[run.from:run.to]), nil)
	cache.entries, cache.spare = entries, cache.entries
	return []EncodedFacts{{cache.wire}}, nil
}

// spareAfter returns the room behind a pod's facts, or new room, so that many pods share one allocation.
func spareAfter(facts []byte) []byte {
	const usualPod, room = 256, 8 << 10
	if cap(facts)-len(facts) < usualPod {
		return make([]byte, 0, room)
	}
	return facts[len(facts):]
}

// DescribePod returns the facts that Kubernetes itself knows of a pod. Labels are left to those whose ordering reads
// them. A pod that has finished never runs again, so it is marked for deletion.
func DescribePod(pod *corev1.Pod, revision string) *pb.PodFacts {
	facts := &pb.PodFacts{
		Name: pod.Name, Revision: revision, Node: pod.Spec.NodeName, Terminating: pod.DeletionTimestamp != nil,
		Pending:           pod.Status.Phase == corev1.PodPending || pod.Status.Phase == "",
		MarkedForDeletion: pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
	}
	if !pod.CreationTimestamp.IsZero() {
		facts.CreatedAt = timestamppb.New(pod.CreationTimestamp.Time)
	}
	if text, isSet := pod.Annotations[corev1.PodDeletionCost]; isSet {
		cost, _ := strconv.ParseInt(text, 10, 32)
		facts.DeletionCost = int32(cost)
	}
	for _, condition := range pod.Status.Conditions {
		isTrue := condition.Status == corev1.ConditionTrue
		if condition.Type == corev1.PodReady && isTrue && pod.Status.Phase == corev1.PodRunning {
			facts.ReadySince = &timestamppb.Timestamp{Seconds: max(condition.LastTransitionTime.Unix(), 0)}
		}
		if condition.Type == corev1.PodScheduled && !isTrue {
			facts.Unschedulable = condition.Reason == corev1.PodReasonUnschedulable
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		facts.Restarts = max(facts.Restarts, uint32(max(container.RestartCount, 0)))
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			facts.Cause = cmp.Or(facts.Cause, causes[waiting.Reason])
		} else if hasCrashedAgain(container) {
			facts.Cause = cmp.Or(facts.Cause, pb.PodCause_POD_CAUSE_CRASH_LOOP)
		}
	}
	return facts
}

// For much of a crash loop the kubelet reports only the last exit. It forgets crashes after a run of 10 minutes.
func hasCrashedAgain(container corev1.ContainerStatus) bool {
	run := container.State.Terminated
	return run != nil && container.RestartCount > 0 && !container.Ready && run.FinishedAt.Sub(run.StartedAt.Time) < 10*time.Minute
}

// causes are the reasons of a waiting container that do not pass by themselves.
var causes = map[string]pb.PodCause{
	"CrashLoopBackOff":           pb.PodCause_POD_CAUSE_CRASH_LOOP,
	"ImagePullBackOff":           pb.PodCause_POD_CAUSE_CANNOT_PULL,
	"ErrImageNeverPull":          pb.PodCause_POD_CAUSE_CANNOT_PULL,
	"InvalidImageName":           pb.PodCause_POD_CAUSE_CANNOT_PULL,
	"CreateContainerConfigError": pb.PodCause_POD_CAUSE_CANNOT_START,
}
