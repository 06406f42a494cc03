package testcluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// resize takes the containers' resources one step towards the spec, if the node has room.
func (s *step) resize() {
	const timer = "resize"
	if !slices.ContainsFunc(s.pod.Spec.Containers, s.needsResize) {
		delete(s.timers, timer)
		s.removeCondition(corev1.PodResizePending)
		s.removeCondition(corev1.PodResizeInProgress)
		return
	}
	if !s.hasLasted(timer, staleTime) {
		return
	}
	if obstacle := s.resizeObstacle(); obstacle != "" {
		s.setCondition(corev1.PodResizePending, true, obstacle)
		// A neighbour that leaves makes room, and changes nothing on this pod.
		s.isWaiting = s.isWaiting || obstacle == corev1.PodReasonDeferred
		return
	}
	s.removeCondition(corev1.PodResizePending)
	if !HasCondition(s.pod, corev1.PodResizeInProgress) {
		s.setCondition(corev1.PodResizeInProgress, true, "")
		return
	}
	s.applyResize()
	s.removeCondition(corev1.PodResizeInProgress)
}

func (s *step) needsResize(container corev1.Container) bool {
	status, _ := ContainerStatus(s.pod, container.Name)
	return status.Resources != nil && !equality.Semantic.DeepEqual(*status.Resources, container.Resources)
}

// resizeObstacle is Infeasible if the node is too small, Deferred if it is too full, and otherwise empty.
func (s *step) resizeObstacle() (reason string) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		left := s.node.capacity()[name]
		for _, container := range s.pod.Spec.Containers {
			left.Sub(container.Resources.Requests[name])
		}
		if left.Sign() < 0 {
			return corev1.PodReasonInfeasible
		}
		for _, neighbour := range s.neighbours() {
			for _, status := range neighbour.Status.ContainerStatuses {
				left.Sub(status.AllocatedResources[name])
			}
		}
		if left.Sign() < 0 {
			reason = corev1.PodReasonDeferred
		}
	}
	return reason
}

func (s *step) applyResize() {
	for _, container := range s.pod.Spec.Containers {
		if !s.needsResize(container) {
			continue
		}
		statuses := s.pod.Status.ContainerStatuses
		status := &statuses[slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == container.Name })]
		if status.State.Running != nil && restartsToResize(container, *status.Resources) {
			*status = s.exited(*status, 0, "Completed")
		}
		allocate(status, container)
	}
}

func restartsToResize(container corev1.Container, actual corev1.ResourceRequirements) bool {
	return slices.ContainsFunc(container.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
		name, wanted := policy.ResourceName, container.Resources
		isSame := wanted.Requests[name].Equal(actual.Requests[name]) && wanted.Limits[name].Equal(actual.Limits[name])
		return policy.RestartPolicy == corev1.RestartContainer && !isSame
	})
}

func allocate(status *corev1.ContainerStatus, container corev1.Container) {
	status.Resources, status.AllocatedResources = container.Resources.DeepCopy(), container.Resources.Requests.DeepCopy()
}
