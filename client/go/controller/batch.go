package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"podplan/podplanv1"
)

const (
	maxBatchPods  = 128
	maxBatchBytes = 4 << 20
)

var errNoResult = errors.New("the planner gave no result for this pod")

// admitPods plans for pods of one namespace and writes their reservations. It returns one result for each, and with
// an error, those that stand all the same.
type admitPods func(ctx context.Context, pods []*podplanv1.Admission) ([]*podplanv1.AdmissionResult, error)

// batcher has one call under way for each namespace. Pods that arrive meanwhile share the next call and its one
// reservation, so a lone pod waits for nothing and a burst does not fight over one status.
type batcher struct {
	admit admitPods

	mutex sync.Mutex
	// A namespace has an entry for as long as a goroutine drains it.
	queues map[string][]*queuedPod
}

type queuedPod struct {
	pod       *podplanv1.Admission
	abandoned func() error
	deadline  time.Time
	done      chan struct{}
	result    *podplanv1.AdmissionResult
	err       error
}

func newBatcher(admit admitPods) *batcher {
	return &batcher{admit: admit, queues: map[string][]*queuedPod{}}
}

func (b *batcher) submit(ctx context.Context, pod *podplanv1.Admission) (*podplanv1.AdmissionResult, error) {
	queued := &queuedPod{pod: pod, abandoned: ctx.Err, done: make(chan struct{})}
	queued.deadline = time.Now().Add(defaultAdmissionTimeout)
	if deadline, isSet := ctx.Deadline(); isSet {
		queued.deadline = deadline
	}
	b.mutex.Lock()
	queue, isDraining := b.queues[pod.GetNamespace()]
	b.queues[pod.GetNamespace()] = append(queue, queued)
	b.mutex.Unlock()
	if !isDraining {
		go b.drain(pod.GetNamespace())
	}
	select {
	case <-queued.done:
		return queued.result, queued.err
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the planner: %w", ctx.Err())
	}
}

func (b *batcher) drain(namespace string) {
	for batch := b.take(namespace); len(batch) > 0; batch = b.take(namespace) {
		last := slices.MaxFunc(batch, func(a, b *queuedPod) int { return a.deadline.Compare(b.deadline) })
		ctx, cancel := context.WithDeadline(context.Background(), last.deadline)
		b.answer(ctx, batch)
		cancel()
	}
}

// take leaves out pods that nobody waits for any more, since their reservations would only block others.
func (b *batcher) take(namespace string) []*queuedPod {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	queue := slices.DeleteFunc(b.queues[namespace], func(queued *queuedPod) bool { return queued.abandoned() != nil })
	if len(queue) == 0 {
		delete(b.queues, namespace)
		return nil
	}
	count := 0
	for size := 0; count < min(len(queue), maxBatchPods) && size < maxBatchBytes; count++ {
		size += len(queue[count].pod.GetPod().GetRaw())
	}
	b.queues[namespace] = slices.Clone(queue[count:])
	return queue[:count]
}

func (b *batcher) answer(ctx context.Context, batch []*queuedPod) {
	pods := make([]*podplanv1.Admission, len(batch))
	for position, queued := range batch {
		pods[position] = queued.pod
	}
	results, err := b.call(ctx, pods)
	var unanswered []*queuedPod
	for position, queued := range batch {
		if len(results) == len(batch) && results[position] != nil {
			queued.result = results[position]
			close(queued.done)
		} else {
			unanswered = append(unanswered, queued)
		}
	}
	if half := len(unanswered) / 2; half > 0 && status.Code(err) == codes.InvalidArgument {
		// One malformed pod must not take its neighbours with it.
		b.answer(ctx, unanswered[:half])
		b.answer(ctx, unanswered[half:])
		return
	}
	for _, queued := range unanswered {
		queued.err = cmp.Or(err, errNoResult)
		close(queued.done)
	}
}

// call keeps a panic to its batch. This goroutine is outside the webhook's own recovery.
func (b *batcher) call(ctx context.Context, pods []*podplanv1.Admission) (results []*podplanv1.AdmissionResult, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			results, err = nil, fmt.Errorf("the admission panicked: %v", cause)
		}
	}()
	return b.admit(ctx, pods)
}
