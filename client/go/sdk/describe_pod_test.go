package sdk

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "podplan/podplanv1"
)

func TestOnlyASecondShortRunIsACrashLoop(t *testing.T) {
	for name, given := range map[string]struct {
		restarts         int32
		ran              time.Duration
		isReady, crashes bool
	}{
		"the second exit":          {1, time.Second, false, true},
		"the first exit":           {0, time.Second, false, false},
		"an exit after a long run": {3, time.Hour, false, false},
		"an init container's end":  {1, time.Second, true, false},
	} {
		started := time.Now()
		run := &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(started), FinishedAt: metav1.NewTime(started.Add(given.ran))}
		status := corev1.ContainerStatus{RestartCount: given.restarts, Ready: given.isReady, State: corev1.ContainerState{Terminated: run}}
		facts := DescribePod(&corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{status}}}, "v1")
		if crashes := facts.GetCause() == pb.PodCause_POD_CAUSE_CRASH_LOOP; crashes != given.crashes {
			t.Errorf("%s: a crash loop is %v, want %v", name, crashes, given.crashes)
		}
	}
}
