package testcluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// advance takes each container one step on, and derives the pod's phase and conditions. Others' conditions are kept.
func advance(pod *corev1.Pod, mayStart func() bool) {
	now := metav1.Now()
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = &now
	}
	containersReady := true
	var statuses []corev1.ContainerStatus
	for _, container := range pod.Spec.Containers {
		status := nextStatus(pod, container, mayStart)
		containersReady = containersReady && status.Ready
		statuses = append(statuses, status)
	}
	// A real kubelet sorts by name, so positions differ from those in the spec.
	slices.SortFunc(statuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	pod.Status.ContainerStatuses = statuses
	if containersReady {
		pod.Status.Phase = corev1.PodRunning
	}
	ready := containersReady
	for _, gate := range pod.Spec.ReadinessGates {
		ready = ready && HasCondition(pod, gate.ConditionType)
	}
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, containersReady)
	setCondition(pod, corev1.PodReady, ready)
}

// nextStatus goes from nothing to waiting to running; after a change of image, from running to waiting again.
func nextStatus(pod *corev1.Pod, container corev1.Container, mayStart func() bool) corev1.ContainerStatus {
	status, known := ContainerStatus(pod, container.Name)
	switch {
	case !known:
		return waiting(corev1.ContainerStatus{Name: container.Name, Image: container.Image}, "ContainerCreating")
	case status.State.Running != nil && status.Image == container.Image:
		return status
	case status.State.Running != nil:
		return waiting(status, "ContainerCreating")
	case strings.HasSuffix(container.Image, "-missing"):
		return waiting(status, "ImagePullBackOff")
	case !mayStart():
		return status
	}
	if status.ContainerID != "" {
		status.RestartCount++
	}
	status.Image = container.Image
	status.ImageID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image)))
	status.ContainerID = fmt.Sprintf("fake://%s-%s-%d", pod.UID, container.Name, status.RestartCount)
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	status.Ready, status.Started = true, new(true)
	return status
}

func waiting(status corev1.ContainerStatus, reason string) corev1.ContainerStatus {
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	status.Ready, status.Started = false, new(false)
	return status
}

// ContainerStatus finds what the kubelet has reported of a container.
func ContainerStatus(pod *corev1.Pod, name string) (corev1.ContainerStatus, bool) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status, true
		}
	}
	return corev1.ContainerStatus{}, false
}

// HasCondition says whether the pod's condition of this type is True.
func HasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == kind && condition.Status == corev1.ConditionTrue
	})
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	conditions := pod.Status.Conditions
	index := slices.IndexFunc(conditions, func(condition corev1.PodCondition) bool { return condition.Type == kind })
	if index < 0 {
		pod.Status.Conditions = append(conditions, next)
	} else if conditions[index].Status != next.Status {
		conditions[index] = next
	}
}
