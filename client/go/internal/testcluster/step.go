package testcluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// step is one look of the kubelet at one pod. It edits the pod's status, and notes whether time will bring more.
type step struct {
	pod  *corev1.Pod
	node node
	// timers says when each thing that takes time began. It lasts as long as the pod.
	timers   map[string]time.Time
	mayStart func() bool
	hasKey   func(*corev1.ConfigMapKeySelector) bool
	// neighbours returns the other pods of the node.
	neighbours     func() []*corev1.Pod
	restartsAtOnce bool
	// isWaiting asks for another look, although the pod may not change.
	isWaiting bool
}

// hasLasted tells whether the duration has passed since the first question about this thing.
func (s *step) hasLasted(thing string, duration time.Duration) bool {
	if s.timers[thing].IsZero() {
		s.timers[thing] = time.Now()
	}
	isOver := time.Since(s.timers[thing]) >= duration
	s.isWaiting = s.isWaiting || !isOver
	return isOver
}
