package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"podplan/internal/testcluster"
)

// work is a manifest to apply, and the pods that it must lead to.
type work struct {
	name, manifests string
	pods            int
	// images are those of each pod, in any order.
	images []string
}

func cloneSets(count, replicas int, image, variable, maxUnavailable string) string {
	var manifests strings.Builder
	for number := range count {
		fmt.Fprintf(&manifests, `---
apiVersion: apps.kruise.io/v1beta1
kind: CloneSet
metadata: {name: web-%[1]d-of-%[2]d}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: web-%[1]d-of-%[2]d}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {podUpdatePolicy: InPlaceIfPossible, maxUnavailable: %[6]s}}
  template:
    metadata: {labels: {app: web-%[1]d-of-%[2]d, tier: web}}
    spec: {containers: [{name: app, image: %[4]q, env: [{name: MODE, value: %[5]s}]}]}
`, number, count, replicas, image, variable, maxUnavailable)
	}
	return manifests.String()
}

func sidecarSet(image string) string {
	return fmt.Sprintf(`---
apiVersion: apps.kruise.io/v1beta1
kind: SidecarSet
metadata: {name: log}
spec:
  selector: {matchLabels: {tier: web}}
  updateStrategy: {type: RollingUpdate, maxUnavailable: 10%%}
  containers: [{name: log, image: %q}]
`, image)
}

var (
	large = []work{
		{"Create a CloneSet of 500", cloneSets(1, 500, "app:1", "a", "10%"), 500, []string{"app:1"}},
		{"Update it in place", cloneSets(1, 500, "app:2", "a", "10%"), 500, []string{"app:2"}},
		{"Update it by recreation", cloneSets(1, 500, "app:3", "b", "10%"), 500, []string{"app:3"}},
	}
	many = []work{
		{"Create 100 CloneSets of 5, with a SidecarSet", cloneSets(100, 5, "app:1", "a", "20%"), 500, []string{"app:1", "log:1"}},
		{"Update all 100 in place", cloneSets(100, 5, "app:2", "a", "20%"), 500, []string{"app:2", "log:1"}},
		{"Upgrade the sidecar in those 500 pods", sidecarSet("log:2"), 500, []string{"app:2", "log:2"}},
	}
	// between is not measured. It is mostly the garbage collector's work.
	between = work{manifests: sidecarSet("log:1")}
)

func (s *system) doAll() (costs []cost, err error) {
	if err := s.start(); err != nil {
		return nil, err
	}
	profiled := make(chan error, 1)
	for position, w := range slices.Concat(large, many) {
		if position == len(large) {
			_, err := s.Kubectl("", "delete", "clonesets", "--all", "--namespace", namespace)
			if err = errors.Join(err, s.await(work{}), s.do(between)); err != nil {
				return nil, err
			}
			time.Sleep(time.Second)
			go func() { profiled <- s.saveProfile() }()
		}
		measured, err := s.measure(func() error { return s.do(w) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		costs = append(costs, measured)
	}
	return costs, <-profiled
}

func (s *system) do(w work) error {
	// Each kubectl has a time limit.
	for part := range slices.Chunk(strings.SplitAfter(w.manifests, "\n---\n"), 100) {
		if _, err := s.Kubectl(strings.Join(part, ""), "apply", "--namespace", namespace, "-f", "-"); err != nil {
			return err
		}
	}
	return s.await(w)
}

// await returns once the pods serve the work's images, and the CloneSets' statuses say so.
func (s *system) await(w work) error {
	return wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, 20*time.Minute, true, func(ctx context.Context) (bool, error) {
		pods := s.Kubelet.Pods(namespace)
		if !s.controller.Running() {
			return false, errors.New("the controller has ended")
		} else if len(pods) != w.pods || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !w.isDoneFor(pod) }) {
			return false, nil
		}
		list, err := s.Client.Discovery().RESTClient().Get().AbsPath("/apis/apps.kruise.io/v1beta1/clonesets").DoRaw(ctx)
		reported := 0
		for _, count := range gjson.GetBytes(list, "items.#.status.updatedAvailableReplicas").Array() {
			reported += int(count.Int())
		}
		return reported == w.pods, err
	})
}

func (w work) isDoneFor(pod *corev1.Pod) bool {
	isBehind := func(c corev1.Container) bool {
		return !slices.Contains(w.images, c.Image) || !testcluster.Serves(pod, c)
	}
	return len(pod.Spec.Containers) == len(w.images) && !slices.ContainsFunc(pod.Spec.Containers, isBehind) &&
		testcluster.HasCondition(pod, corev1.PodReady)
}
