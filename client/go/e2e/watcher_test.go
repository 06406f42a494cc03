package e2e

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"podplan/internal/testcluster"
)

// watcher sees every state that a namespace's pods go through, in the order that the API server stored them, and
// checks rules on each. It shares nothing with the controller or the planner.
type watcher struct {
	mutex   sync.Mutex
	pods    map[types.UID]*corev1.Pod
	history []watch.Event
	rules   []rule
	broken  []string
}

// A rule says what is wrong with a state, if anything.
type rule func(pods []*corev1.Pod) error

// census counts pods by a description.
type census map[string]int

func watchPods(ctx context.Context, namespace string) (*watcher, error) {
	pods := cluster.Client.CoreV1().Pods(namespace)
	empty, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	// Unlike an informer, this never skips events by listing again.
	stream, err := watchtools.NewRetryWatcherWithContext(ctx, empty.ResourceVersion,
		&cache.ListWatch{WatchFuncWithContext: pods.Watch})
	if err != nil {
		return nil, err
	}
	w := &watcher{pods: map[types.UID]*corev1.Pod{}}
	go func() {
		for event := range stream.ResultChan() {
			if ctx.Err() == nil {
				w.record(event)
			}
		}
	}()
	return w, nil
}

func (w *watcher) record(event watch.Event) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	pod, isPod := event.Object.(*corev1.Pod)
	if !isPod {
		w.broken = append(w.broken, fmt.Sprint("the watcher lost events: ", event.Object))
		return
	}
	w.history = append(w.history, event)
	w.pods[pod.UID] = pod
	if event.Type == watch.Deleted {
		delete(w.pods, pod.UID)
	}
	state := slices.Collect(maps.Values(w.pods))
	for _, check := range w.rules {
		if err := check(state); err != nil {
			w.broken = append(w.broken, fmt.Sprintf("%v, after %s", err, describeEvent(event)))
		}
	}
}

// enforce replaces the rules that every later state must keep.
func (w *watcher) enforce(rules ...rule) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.rules = rules
}

func (w *watcher) breaches() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.broken)
}

func (w *watcher) current() []*corev1.Pod {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Collect(maps.Values(w.pods))
}

func (w *watcher) events() []watch.Event {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.history)
}

func (w *watcher) count(by func(*corev1.Pod) string) census {
	counts := census{}
	for _, pod := range w.current() {
		counts[by(pod)]++
	}
	return counts
}

// created lists every pod that there has been, as it was born.
func (w *watcher) created() []*corev1.Pod {
	var born []*corev1.Pod
	for _, event := range w.events() {
		if event.Type == watch.Added {
			born = append(born, event.Object.(*corev1.Pod))
		}
	}
	return born
}

func (w *watcher) lastEvents(count int) string {
	var lines []string
	history := w.events()
	for _, event := range history[max(0, len(history)-count):] {
		lines = append(lines, describeEvent(event))
	}
	return strings.Join(lines, "\n")
}

func describeEvent(event watch.Event) string {
	pod := event.Object.(*corev1.Pod)
	return fmt.Sprintf("%s %s (%s)", event.Type, pod.Name, describe(pod))
}

// describe gives a pod's images in order, and its state unless it is available: "log:1+app:2 down".
func describe(pod *corev1.Pod) string {
	switch {
	case !live(pod):
		return images(pod) + " terminating"
	case !available(pod):
		return images(pod) + " down"
	}
	return images(pod)
}

func images(pod *corev1.Pod) string {
	var names []string
	for _, container := range pod.Spec.Containers {
		names = append(names, container.Image)
	}
	return strings.Join(names, "+")
}

func zone(pod *corev1.Pod) string {
	name, _, _ := strings.Cut(pod.Spec.NodeName, "-")
	return name
}

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

// available does not wait for the kubelet: a pod is down from the write that will take it down.
func available(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		if !testcluster.HasCondition(pod, gate.ConditionType) {
			return false
		}
	}
	for _, container := range pod.Spec.Containers {
		if !testcluster.Serves(pod, container) {
			return false
		}
	}
	return live(pod) && testcluster.HasCondition(pod, corev1.PodReady)
}

func between(least, most int, what string, counts func(*corev1.Pod) bool) rule {
	return func(pods []*corev1.Pod) error {
		count := 0
		for _, pod := range pods {
			if counts(pod) {
				count++
			}
		}
		if count < least {
			return fmt.Errorf("%d pods are %s, below the floor of %d", count, what, least)
		}
		if count > most {
			return fmt.Errorf("%d pods are %s, above the ceiling of %d", count, what, most)
		}
		return nil
	}
}

func floor(least int) rule { return between(least, math.MaxInt, "available", available) }

func ceiling(most int) rule { return between(0, most, "live", live) }

func ceilingOn(image string, most int) rule {
	return between(0, most, "live on "+image, func(pod *corev1.Pod) bool { return live(pod) && images(pod) == image })
}

func TestWatcherNoticesBrokenLimits(t *testing.T) {
	s := beginWithoutProduct(t)
	s.must(product.uninstall())
	strict, err := watchPods(t.Context(), s.namespace)
	s.must(err)
	s.applyExample("hotfix/1-deployment")
	s.eventually(func() error { return differs("pods", strict.count(describe), census{"app:1": 5}) })

	strict.enforce(floor(5), ceiling(5))
	s.kubectl("scale", "deployment/web", "--replicas=6")
	s.awaitPods(census{"app:1": 6})
	s.kubectl("scale", "deployment/web", "--replicas=4")
	s.eventually(func() error { return differs("pods", strict.count(describe), census{"app:1": 4}) })

	breaches := strings.Join(strict.breaches(), "\n")
	s.must(lacks("the breaches", breaches, "6 pods are live, above the ceiling of 5"))
	s.must(lacks("the breaches", breaches, "4 pods are available, below the floor of 5"))
}
