package sdk

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	pb "podplan/podplanv1"
)

// EncodedFacts is the PodFacts of one version of a pod, ready for [Request.Pods].
type EncodedFacts struct {
	// wire starts with its length. It has no tag, which differs between requests.
	wire string
}

// EncodeFacts encodes the facts of one pod. To encode each version only once, use [CachedFacts].
func EncodeFacts(facts *pb.PodFacts) (EncodedFacts, error) {
	size := proto.Size(facts)
	wire := protowire.AppendVarint(make([]byte, 0, protowire.SizeBytes(size)), uint64(size))
	wire, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(wire, facts)
	return EncodedFacts{string(wire)}, err
}

// FactsCache holds the encoded facts of one workload's pods. The zero value is empty. It is not safe for concurrent use.
type FactsCache struct {
	entries, spare []factsEntry
}

type factsEntry struct {
	uid, version string
	facts        EncodedFacts
}

// CachedFacts returns the facts of the pods, and calls describe only for those whose uid and resourceVersion, as
// identify gives them, the last call did not have. It is fastest if pods keep their order. If describe reads anything
// but the pod, start a new cache when that changes.
func CachedFacts[Pod any](
	cache *FactsCache, pods []Pod,
	identify func(Pod) (uid, resourceVersion string), describe func(Pod) (*pb.PodFacts, error),
) ([]EncodedFacts, error) {
	known, entries := cache.entries, slices.Grow(cache.spare[:0], len(pods))[:len(pods)]
	// In a loop of its own, the processor fetches many pods from memory at once.
	for i, pod := range pods {
		entries[i].uid, entries[i].version = identify(pod)
	}
	encoded := make([]EncodedFacts, len(pods))
	// Made only once a pod is not where the last call had it.
	var positions map[string]int
	next := 0
	for i, pod := range pods {
		uid, version := entries[i].uid, entries[i].version
		at, found := next, next < len(known) && known[next].uid == uid
		if !found {
			if positions == nil {
				positions = make(map[string]int, len(known))
				for position, entry := range known {
					positions[entry.uid] = position
				}
			}
			at, found = positions[uid]
		}
		if found {
			next, encoded[i] = at+1, known[at].facts
		}
		if !found || known[at].version != version || uid == "" || version == "" {
			facts, err := describe(pod)
			if err == nil {
				encoded[i], err = EncodeFacts(facts)
			}
			if err != nil {
				return nil, err
			}
		}
		entries[i].facts = encoded[i]
	}
	cache.entries, cache.spare = entries, known
	return encoded, nil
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
	return facts
}
