package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	podsOfEach, othersForEach = 10, 20
	restTime                  = 30 * time.Second
)

// showGrowth starts beside pods that are not podplan's, creates CloneSets, and then leaves them alone.
func showGrowth(b build) error {
	fmt.Println("| CloneSets | Other pods | CPU to start, s | CPU to create, s | CPU for each pod, ms | Peak MiB | KiB for each pod | CPU at rest, % | Writes at rest |")
	fmt.Println("|--:|--:|--:|--:|--:|--:|--:|--:|---|")
	for _, count := range []int{100, 1000} {
		if err := b.with(func(s *system) error { return s.grow(count) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *system) grow(count int) error {
	if err := s.addOthers(count * othersForEach); err != nil {
		return err
	}
	creation := work{manifests: cloneSets(count, podsOfEach, "app:1", "a", "20%"), pods: count * podsOfEach, images: []string{"app:1"}}
	var costs [3]cost
	for position, phase := range []func() error{s.start, func() error { return s.do(creation) }, func() error { time.Sleep(restTime); return nil }} {
		var err error
		if costs[position], err = s.measure(phase); err != nil {
			return err
		}
	}
	start, created, rest := costs[0], costs[1], costs[2]
	pods := float64(count * (podsOfEach + othersForEach))
	fmt.Printf("| %d | %d | %.2f | %.2f | %.2f | %.0f | %.1f | %.1f | %s |\n", count, count*othersForEach, start.cpu(), created.cpu(),
		1000*(start.cpu()+created.cpu())/pods, rest.peakMemory, 1024*rest.peakMemory/pods,
		100*rest.cpu()/(restTime+quietTime).Seconds(), writesOf([][]cost{{rest}}, 0))
	return nil
}

// addOthers makes pods that no scheduler takes, so that only the controller spends anything on them.
func (s *system) addOthers(count int) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(16)
	for number := range count {
		group.Go(func() error {
			_, err := s.Client.CoreV1().Pods("default").Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("other-", number), Labels: map[string]string{"app": fmt.Sprint("other-", number/10)}},
				Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "app", Image: "other:1"}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}
