package testcluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// staleTime is how long the status goes on describing the old container after a patch of the spec.
	staleTime = 400 * time.Millisecond
	flapTime  = 700 * time.Millisecond
	// crashBackOff is the pause after a container's first crash. It grows with each restart.
	crashBackOff = 500 * time.Millisecond
)

// nextStatus takes a container one step on: waiting, running, ready; and after a crash or a new image, round again.
func (s *step) nextStatus(container corev1.Container) corev1.ContainerStatus {
	status, known := ContainerStatus(s.pod, container.Name)
	switch {
	case !known:
		return waiting(corev1.ContainerStatus{Name: container.Name, Image: container.Image}, "ContainerCreating")
	case status.State.Running != nil:
		return s.keepRunning(container, status)
	case status.State.Terminated != nil:
		status.LastTerminationState = status.State
		if startedFrom(status, container) && behaves(container.Image, crashing) {
			return waiting(status, "CrashLoopBackOff")
		}
		return waiting(status, "ContainerCreating")
	}
	return s.start(container, status)
}

func (s *step) keepRunning(container corev1.Container, status corev1.ContainerStatus) corev1.ContainerStatus {
	switch {
	case !startedFrom(status, container):
		if s.hasLasted("outdated "+status.ContainerID, staleTime) {
			return s.restart(container, status)
		}
	case behaves(container.Image, crashing):
		return s.exited(status, 1, "Error")
	case behaves(container.Image, flapping):
		if timer := "flap " + status.ContainerID; s.hasLasted(timer, flapTime) {
			status.Ready = !status.Ready
			delete(s.timers, timer)
		}
	default:
		status.Ready = true
	}
	return status
}

func (s *step) restart(container corev1.Container, status corev1.ContainerStatus) corev1.ContainerStatus {
	if status = s.exited(status, 0, "Completed"); s.restartsAtOnce {
		status.LastTerminationState = status.State
		status = s.start(container, status)
		status.Ready = status.State.Running != nil
	}
	return status
}

// start leaves the last container's ids in the status for as long as no new one can run.
func (s *step) start(container corev1.Container, status corev1.ContainerStatus) corev1.ContainerStatus {
	image, failure := pull(container.Image)
	if failure != "" {
		return waiting(status, failure)
	}
	isLooping := startedFrom(status, container) && image.is(crashing)
	if isLooping && !s.hasLasted("back-off "+status.ContainerID, crashBackOff*time.Duration(1+status.RestartCount)) {
		return status
	}
	if s.lacksKeyFor(container) {
		s.isWaiting = true
		return waiting(status, "CreateContainerConfigError")
	}
	if !s.mayStart() {
		s.isWaiting = true
		return status
	}
	if status.ContainerID != "" {
		status.RestartCount++
	}
	status.Image, status.ImageID = image.name.String(), image.imageID()
	status.ContainerID = idPrefix(container) + halfHash(fmt.Sprint(s.pod.UID, container.Name, status.RestartCount))
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.node.now()}}
	status.Started = new(true)
	if status.Resources == nil {
		allocate(&status, container)
	}
	return status
}

func (s *step) lacksKeyFor(container corev1.Container) bool {
	return slices.ContainsFunc(container.Env, func(variable corev1.EnvVar) bool {
		return variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil && !s.hasKey(variable.ValueFrom.ConfigMapKeyRef)
	})
}

func (s *step) exited(status corev1.ContainerStatus, code int32, reason string) corev1.ContainerStatus {
	status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, ContainerID: status.ContainerID,
		StartedAt: status.State.Running.StartedAt, FinishedAt: s.node.now(),
	}}
	status.Ready, status.Started = false, new(false)
	return status
}

func waiting(status corev1.ContainerStatus, reason string) corev1.ContainerStatus {
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	status.Ready, status.Started = false, new(false)
	return status
}

// idPrefix keeps, in a container's id, how the spec spelt its image. Nothing else in a status tells, and a real
// kubelet restarts a container for any change of spelling.
func idPrefix(container corev1.Container) string { return "containerd://" + halfHash(container.Image) }

func halfHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:len(sum)/2])
}

func startedFrom(status corev1.ContainerStatus, container corev1.Container) bool {
	return strings.HasPrefix(status.ContainerID, idPrefix(container))
}

// Serves tells whether a container is ready, and is not about to restart for a change of its image.
func Serves(pod *corev1.Pod, container corev1.Container) bool {
	status, _ := ContainerStatus(pod, container.Name)
	return status.Ready && startedFrom(status, container)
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
