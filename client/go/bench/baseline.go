package main

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// OpenKruise (commit 8bb89648d) was timed on a machine where the yardstick took this long.
const baselineYardstick = 32 * time.Microsecond

// Milliseconds that OpenKruise takes inside its own process, by the number of pods.
var (
	choosing            = map[int]float64{100: 0.20, 1_000: 3.8, 10_000: 112}
	choosingInOrder     = map[int]float64{100: 1.2, 1_000: 23, 10_000: 381}
	cloneSetPass        = map[int]float64{100: 2.4, 1_000: 34, 10_000: 524}
	cloneSetPassInOrder = map[int]float64{100: 3.7, 1_000: 53, 10_000: 708}
	sidecarSetPass      = map[int]float64{100: 5.0, 1_000: 56, 10_000: 586}
)

const injectionMilliseconds = 1.0

// yardstick times json.Marshal of one typed pod, in several batches.
func yardstick() ([]time.Duration, error) {
	const batches, perBatch = 5, 200
	var pod corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(recorded("yardstick").Pod, &pod); err != nil {
		return nil, err
	}
	var times []time.Duration
	for range batches {
		started := time.Now()
		for range perBatch {
			if _, err := json.Marshal(&pod); err != nil {
				return nil, err
			}
		}
		times = append(times, time.Since(started)/perBatch)
	}
	return times, nil
}
