package testcluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// onNode is a pod of one container on the node a-1, which has 64 processors.
func onNode(image string, neighbours ...*corev1.Pod) *step {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}}
	return &step{
		pod: pod, node: nodes["a-1"], timers: map[string]time.Time{},
		mayStart: func() bool { return true }, neighbours: func() []*corev1.Pod { return neighbours },
	}
}

// play runs the kubelet for two seconds, and returns the states that the pod went through.
func (s *step) play(describe func(*corev1.Pod) string) string {
	var states []string
	for range 2 * time.Second / stepTime {
		s.advance()
		states = append(states, describe(s.pod))
		time.Sleep(stepTime)
	}
	return strings.Join(slices.Compact(states), ", ")
}

func life(pod *corev1.Pod) string {
	switch status := pod.Status.ContainerStatuses[0]; {
	case status.Ready:
		return fmt.Sprint("ready ", status.RestartCount)
	case status.State.Running != nil:
		return fmt.Sprint("running ", status.RestartCount)
	case status.State.Terminated != nil:
		return "exited"
	default:
		return status.State.Waiting.Reason
	}
}

func TestEverySpellingRestartsTheContainerAndIsReportedAsTheFirstTag(t *testing.T) {
	digest := Digest("app:1")
	for _, image := range []string{"docker.io/library/app:1", "library/app:1", "app:1-retagged", "app@" + digest, "app:9@" + digest} {
		synctest.Test(t, func(t *testing.T) {
			s := onNode("app:1")
			s.play(life)
			before := s.pod.Status.ContainerStatuses[0]
			s.pod.Spec.Containers[0].Image = image
			if got := s.play(life); got != "ready 0, exited, ContainerCreating, running 1, ready 1" {
				t.Errorf("%s: %s", image, got)
			}
			after := s.pod.Status.ContainerStatuses[0]
			if after.Image != "docker.io/library/app:1" || after.ImageID != before.ImageID || after.ContainerID == before.ContainerID {
				t.Errorf("%s: from %v to %v", image, before, after)
			}
			if age := time.Since(after.State.Running.StartedAt.Time); age < time.Minute {
				t.Errorf("the node's clock is right: the container started %s ago", age)
			}
		})
	}
}

func TestBrokenImages(t *testing.T) {
	for image, want := range map[string]string{
		"app:1-missing":                         "ContainerCreating, ImagePullBackOff",
		"app@sha256:" + strings.Repeat("0", 64): "ContainerCreating, ImagePullBackOff",
		"App:1":                                 "ContainerCreating, InvalidImageName",
		"app:1-flapping":                        "ContainerCreating, running 0, ready 0, running 0",
		"app:1@" + Digest("app:1-crashing"):     "ContainerCreating, running 0, exited, CrashLoopBackOff, running 1, exited, CrashLoopBackOff",
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := onNode(image).play(life); got != want {
				t.Errorf("%s: %s", image, got)
			}
		})
	}
}

func TestALingeringPodTakesItsGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := onNode("app:1-lingering"), time.Now()
		s.pod.ObjectMeta = metav1.ObjectMeta{DeletionGracePeriodSeconds: new(int64(30))}
		for !s.hasShutDown() {
			time.Sleep(time.Second)
		}
		if took := time.Since(began); took != 30*time.Second {
			t.Errorf("it took %s", took)
		}
	})
}

func TestAResizeNeedsRoomOnTheNode(t *testing.T) {
	cpus := func(count string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(count)}
	}
	neighbour := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{AllocatedResources: cpus("60")}}}}
	size := func(pod *corev1.Pod) string {
		for _, condition := range pod.Status.Conditions {
			if strings.HasPrefix(string(condition.Type), "PodResize") {
				return cmp.Or(condition.Reason, string(condition.Type))
			}
		}
		return pod.Status.ContainerStatuses[0].Resources.Requests.Cpu().String()
	}
	for wanted, want := range map[string]string{"4": "1, PodResizeInProgress, 4", "5": "1, Deferred", "65": "1, Infeasible"} {
		synctest.Test(t, func(t *testing.T) {
			s := onNode("app:1", neighbour)
			s.pod.Spec.Containers[0].Resources.Requests = cpus("1")
			s.play(life)
			s.pod.Spec.Containers[0].Resources.Requests = cpus(wanted)
			if got := s.play(size); got != want {
				t.Errorf("to %s: %s", wanted, got)
			}
		})
	}
}
