package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "podplan/podplanv1"
)

// batch is those pods of an admission that the planner must see.
type batch struct {
	// results is for all the pods of the admission, and positions says where these go in it.
	results   []*pb.AdmissionResult
	positions []int
	pods      []*pb.Admission
	heads     []*Object
	// sources are the objects that may apply to any of the pods, by namespace and name.
	sources sorted
}

// choose answers for the pods that nothing applies to and that ask for nothing, and returns the others.
func choose(
	ctx context.Context, pods []*pb.Admission, sourcesOf func(context.Context, *Object) ([]*Object, error), asks func(*pb.Admission) bool,
) (*batch, error) {
	b := &batch{results: make([]*pb.AdmissionResult, len(pods))}
	var failures error
	for position, pod := range pods {
		var sources []*Object
		head, err := headOf(pod.GetPod(), pod.GetNamespace())
		if err == nil {
			sources, err = sourcesOf(ctx, head)
		}
		switch {
		case err != nil:
			failures = errors.Join(failures, err)
		case len(sources) == 0 && !asks(pod):
			b.results[position] = &pb.AdmissionResult{}
		default:
			b.add(position, pod, head)
			for _, source := range sources {
				b.sources = b.sources.with(source)
			}
		}
	}
	return b, failures
}

func (b *batch) add(position int, pod *pb.Admission, head *Object) {
	b.positions, b.pods, b.heads = append(b.positions, position), append(b.pods, pod), append(b.heads, head)
}

func (b *batch) byNamespace() map[string]*batch {
	parts := map[string]*batch{}
	for i, head := range b.heads {
		if parts[head.Namespace] == nil {
			parts[head.Namespace] = &batch{results: b.results, sources: b.sources.inNamespace(head.Namespace)}
		}
		parts[head.Namespace].add(b.positions[i], b.pods[i], head)
	}
	return parts
}

// finish files the planner's results, unless there is a failure.
func (b *batch) finish(results []*pb.AdmissionResult, failure error) error {
	if failure != nil {
		return failure
	}
	if len(results) != len(b.pods) {
		return fmt.Errorf("the planner answered for %d of %d pods", len(results), len(b.pods))
	}
	for i, position := range b.positions {
		b.results[position] = results[i]
	}
	return nil
}

func (b *batch) likeness() string {
	names := []string{b.heads[0].Namespace}
	for _, source := range b.sources {
		names = append(names, source.Kind, source.Name)
	}
	return strings.Join(names, "/")
}

func (b *batch) owners() string {
	var names []string
	for _, head := range b.heads {
		if owner := head.controller(); owner != nil {
			names = append(names, owner.Name)
		}
	}
	slices.Sort(names)
	return " " + strings.Join(slices.Compact(names), "/")
}

// headOf reads the kind and the metadata of an object being admitted.
func headOf(document *pb.Json, namespace string) (*Object, error) {
	text, err := Bytes(document)
	head, failure := describe(text)
	if err != nil || failure != nil {
		return nil, errors.New("the object being admitted is not a JSON object")
	}
	head.Namespace = cmp.Or(namespace, head.Namespace, "default")
	return head, nil
}
