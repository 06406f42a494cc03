package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"podplan/podplanv1"
)

const (
	plannedCondition = "Planned"
	// New numbers under the same verdict and obstacle are written no more often than this.
	rewordInterval = 5 * time.Second
	// Events are deleted after an hour, and may be all that says why a subject stands still.
	reminderInterval     = 30 * time.Minute
	conflictDelay        = 200 * time.Millisecond
	longestConflictDelay = time.Minute
)

// reporter shows the standing of the subjects of one kind in their condition and Events.
type reporter struct {
	events record.EventRecorder
	// A workload has new work only with a new generation. A Rollout, for one, has it with its workload's.
	isOfWorkloads bool

	// A *reported by client.ObjectKey. One subject is never reconciled twice at once.
	subjects sync.Map
}

// shown is a subject with the means to write to it.
type shown struct {
	*unstructured.Unstructured
	// Sends a merge patch to the status, and leaves the API server's answer in the subject.
	patchStatus func(ctx context.Context, subject *unstructured.Unstructured, patch []byte) error
	// New numbers will come with the status that the plan has put off.
	isStatusDue bool
	// The plan has written the status, and so may have brought the condition.
	hasRidden bool
}

type reported struct {
	uid         types.UID
	announced   standing
	announcedAt time.Time
	// doneAt is the generation that was last announced as done.
	doneAt    int64
	warnings  []string
	written   standing
	writtenAt time.Time
	// When the subject's schema last pruned or refused the condition.
	droppedAt time.Time
	// How long the last Conflict put the condition off, while they come in a row.
	conflictBackOff time.Duration
}

func (r *reporter) forget(key client.ObjectKey) { r.subjects.Delete(key) }

// report returns how soon it must be called again, or 0.
func (r *reporter) report(
	ctx context.Context, target shown, current standing, warnings []*podplanv1.Reason, now time.Time,
) (time.Duration, error) {
	subject := target.Unstructured
	entry, _ := r.subjects.LoadOrStore(client.ObjectKeyFromObject(subject), &reported{})
	last := entry.(*reported)
	if last.uid != subject.GetUID() {
		*last = reported{uid: subject.GetUID()}
		if shows(subject, current) && !target.hasRidden {
			// An earlier leader has said it.
			last.announced, last.announcedAt = current, now
		}
	}
	if current.reason != reasonNoPlan {
		r.warn(subject, warnings, last)
	}
	announceIn := r.announce(subject, current, last, now)
	writeIn, err := writeCondition(ctx, target, current, last, now)
	return sooner(announceIn, writeIn), err
}

func (r *reporter) warn(subject *unstructured.Unstructured, warnings []*podplanv1.Reason, last *reported) {
	var messages []string
	for _, warning := range warnings {
		message := firstLine(warning.GetMessage())
		if messages = append(messages, message); !slices.Contains(last.warnings, message) {
			r.events.Event(subject, corev1.EventTypeWarning, "PlanWarning", message)
		}
	}
	last.warnings = messages
}

func (r *reporter) announce(subject *unstructured.Unstructured, current standing, last *reported, now time.Time) time.Duration {
	age := now.Sub(last.announcedAt)
	standsStill := current.reason != reasonDone && current.reason != reasonProgressing
	isReworded := standsStill && current.message != last.announced.message
	// A pod that restarts and comes back is the kubelet's news. Only the condition follows that.
	if !standsStill && r.isOfWorkloads && last.announced.reason == reasonDone && last.doneAt == subject.GetGeneration() && last.doneAt > 0 {
		return 0
	}
	if isSameNews(current, last.announced) {
		switch {
		case !standsStill:
			return 0
		case isReworded && age < rewordInterval:
			return rewordInterval - age
		case !isReworded && age < reminderInterval:
			return reminderInterval - age
		}
	}
	eventType := corev1.EventTypeWarning
	if current.status == metav1.ConditionTrue {
		eventType = corev1.EventTypeNormal
	}
	r.events.Event(subject, eventType, current.reason, current.message)
	last.announced, last.announcedAt = current, now
	if current.reason == reasonDone {
		last.doneAt = subject.GetGeneration()
	}
	if standsStill {
		return reminderInterval
	}
	return 0
}

// isSameNews goes by the reason alone for work under way, whose obstacle changes with each pod.
func isSameNews(a, b standing) bool {
	return a.reason == b.reason && (a.obstacle == b.obstacle || a.reason == reasonProgressing)
}

func writeCondition(ctx context.Context, target shown, current standing, last *reported, now time.Time) (time.Duration, error) {
	subject := target.Unstructured
	if shows(subject, current) && isOfThisGeneration(subject) {
		if current != last.written {
			// It came with the plan's own status.
			last.written, last.writtenAt = current, now
		}
		return 0, nil
	}
	if now.Sub(last.droppedAt) < reminderInterval || target.isStatusDue && isSameNews(current, last.written) && isOfThisGeneration(subject) {
		return 0, nil
	}
	if age := now.Sub(last.writtenAt); age < rewordInterval && isSameNews(current, last.written) && isOfThisGeneration(subject) {
		return rewordInterval - age, nil
	}
	patch, err := conditionPatch(subject, current, now)
	if err != nil {
		return 0, err
	}
	answer := subject.DeepCopy()
	switch err := target.patchStatus(ctx, answer, patch); {
	case apierrors.IsConflict(err):
		last.conflictBackOff = min(max(2*last.conflictBackOff, conflictDelay), longestConflictDelay)
		return last.conflictBackOff, nil
	case apierrors.IsInvalid(err):
		// A schema may refuse it only until the planner has written the status's required fields.
		if current.reason != reasonInvalid && current.reason != reasonNoPlan {
			last.droppedAt = now
		}
	case apierrors.IsNotFound(err), err == nil && !shows(answer, current):
		last.droppedAt = now
	case err != nil:
		return 0, err
	}
	last.written, last.writtenAt, last.conflictBackOff = current, now, 0
	return 0, nil
}

// sooner takes 0 for never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
