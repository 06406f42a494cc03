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

// yardstick times json.Marshal of one typed pod between the calls of a row, so that both meet the machine alike.
type yardstick struct {
	pod   corev1.Pod
	times []time.Duration
	last  time.Time
}

func newYardstick() (*yardstick, error) {
	y := new(yardstick)
	return y, runtime.DefaultUnstructuredConverter.FromUnstructured(recorded("yardstick").Pod, &y.pod)
}

// sample times a batch, unless it has just done so.
func (y *yardstick) sample() {
	const perBatch, pause = 100, 100 * time.Millisecond
	if time.Since(y.last) < pause {
		return
	}
	started := time.Now()
	for range perBatch {
		_, _ = json.Marshal(&y.pod)
	}
	y.last = time.Now()
	y.times = append(y.times, y.last.Sub(started)/perBatch)
}

// scale is what OpenKruise's times are multiplied by on this machine.
func scale(yardstick time.Duration) float64 {
	return float64(yardstick) / float64(baselineYardstick)
}
