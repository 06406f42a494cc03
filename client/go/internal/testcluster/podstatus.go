package testcluster

import (
	"hash/crc32"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// longestShutdown bounds how long the containers of an ordinary pod take to exit.
const longestShutdown = 700 * time.Millisecond

// advance takes each container one step on, and derives the pod's phase and conditions. Others' conditions are kept.
func (s *step) advance() {
	if s.pod.Status.StartTime == nil {
		s.pod.Status.StartTime = new(s.node.now())
	}
	var statuses []corev1.ContainerStatus
	for _, container := range s.pod.Spec.Containers {
		statuses = append(statuses, s.nextStatus(container))
	}
	// A real kubelet sorts by name, so positions differ from those in the spec.
	slices.SortFunc(statuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	s.pod.Status.ContainerStatuses = statuses
	s.resize()
	s.summarise()
}

func (s *step) summarise() {
	haveStarted, areReady := true, true
	for _, status := range s.pod.Status.ContainerStatuses {
		haveStarted, areReady = haveStarted && status.ContainerID != "", areReady && status.Ready
	}
	if haveStarted {
		s.pod.Status.Phase = corev1.PodRunning
	}
	isReady := areReady
	for _, gate := range s.pod.Spec.ReadinessGates {
		isReady = isReady && HasCondition(s.pod, gate.ConditionType)
	}
	s.setCondition(corev1.PodInitialized, true, "")
	s.setCondition(corev1.ContainersReady, areReady, "")
	s.setCondition(corev1.PodReady, isReady, "")
}

// hasShutDown tells whether a terminating pod may go. Until then it stays ready, and each pod takes its own time.
func (s *step) hasShutDown() bool {
	duration := longestShutdown * time.Duration(crc32.ChecksumIEEE([]byte(s.pod.UID))%100) / 100
	lingers := func(container corev1.Container) bool { return behaves(container.Image, lingering) }
	if grace := s.pod.DeletionGracePeriodSeconds; grace != nil && slices.ContainsFunc(s.pod.Spec.Containers, lingers) {
		duration = time.Duration(*grace) * time.Second
	}
	return s.hasLasted("shutdown", duration)
}

// HasCondition says whether the pod's condition of this type is True.
func HasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == kind && condition.Status == corev1.ConditionTrue
	})
}

func (s *step) setCondition(kind corev1.PodConditionType, holds bool, reason string) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: s.node.now()}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	conditions := s.pod.Status.Conditions
	switch index := slices.IndexFunc(conditions, func(condition corev1.PodCondition) bool { return condition.Type == kind }); {
	case index < 0:
		s.pod.Status.Conditions = append(conditions, next)
	case conditions[index].Status != next.Status:
		conditions[index] = next
	case reason != "":
		conditions[index].Reason = reason
	}
}

func (s *step) removeCondition(kind corev1.PodConditionType) {
	s.pod.Status.Conditions = slices.DeleteFunc(s.pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == kind
	})
}
