package controller

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

const (
	// recheckInterval is how often the planner is asked whether a labelled workload may move, or stay.
	recheckInterval = 10 * time.Second
	// fenceSweep is how often workloads that went unseen are taken out of the fence.
	fenceSweep = 30 * time.Second
	// acceptedKey is the annotation by which podplan hand-back says that the user knows what will be lost.
	acceptedKey = "podplan.state/losses-accepted"
)

// adoption moves single workloads of one kind from and to a running OpenKruise, by their label. A workload enters the
// fence only after its checks, and leaves it only after podplan has stopped, so one of the two always runs it.
type adoption struct {
	*process
	kind   schema.GroupVersionKind
	events record.EventRecorder
	// A *tended by types.NamespacedName. One subject is never reconciled twice at once.
	subjects sync.Map
}

type tended struct {
	// checked is the subject's uid, generation and label when the planner was last asked.
	checked   string
	checkedAt time.Time
	said      string
}

// tend returns how soon it must be called again, or 0.
func (a *adoption) tend(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	subject, err := a.planning.Store.Get(ctx, a.kind, name.Namespace, name.Name)
	isBeside := errors.Is(a.mayWrite(a.kind.Group), errOpenKruise)
	if err == nil && isBeside {
		err = a.fence.forgetOthers(ctx, a.kind.Kind, name, subject)
	}
	if subject == nil || !isBeside || subject.Label(rules.ManagedLabel) == "" && !a.fence.has(subject.UID) {
		a.subjects.Delete(name)
		return 0, err
	}
	entry, _ := a.subjects.LoadOrStore(name, &tended{})
	t := turn{a, entry.(*tended), subject, name}
	all, fault := a.fence.look(ctx)
	fenced, isFenced := all[subject.UID]
	switch value := subject.Label(rules.ManagedLabel); {
	case !isFenced && !isManaged(subject):
		if value != "" && value != "false" {
			t.say(corev1.EventTypeWarning, "NotAdopted", "OpenKruise goes on running it: the label "+rules.ManagedLabel+` must be "true"`)
		}
		return 0, nil
	case fault != nil:
		t.say(corev1.EventTypeWarning, "FenceDown", "podplan writes nothing, because "+fault.Error())
		return rivalInterval, nil
	case !fenced.IsLeaving && !t.isDue(isFenced):
		return recheckInterval, nil
	case isFenced:
		return t.keepOrHandBack(ctx, fenced.IsLeaving)
	}
	return t.adopt(ctx)
}

func isManaged(subject *sdk.Object) bool { return subject.Label(rules.ManagedLabel) == "true" }

// turn is one look at one workload.
type turn struct {
	*adoption
	*tended
	subject *sdk.Object
	name    types.NamespacedName
}

func (t turn) isDue(isFenced bool) bool {
	state := hashOf([]any{t.subject.UID, gjson.GetBytes(t.subject.JSON(), "metadata.generation").Int(), isManaged(t.subject), isFenced})
	if state == t.checked && time.Since(t.checkedAt) < recheckInterval {
		return false
	}
	t.checked, t.checkedAt = state, time.Now()
	return true
}

// again has the next call check anew.
func (t turn) again(after time.Duration, err error) (time.Duration, error) {
	t.checked = ""
	return after, err
}

func (t turn) adopt(ctx context.Context) (time.Duration, error) {
	plan, err := t.ask(ctx, "adopt", time.Now(), false)
	switch {
	case err != nil:
		return t.again(rivalInterval, err)
	case plan.GetVerdict() == podplanv1.Verdict_VERDICT_PROGRESSING:
		return t.again(time.Second, nil)
	case len(plan.GetWaits()) > 0:
		t.say(corev1.EventTypeWarning, "NotAdopted", "OpenKruise goes on running it: "+obstaclesIn(plan))
		return recheckInterval, nil
	}
	return t.again(conflictDelay, t.fence.set(ctx, t.subject.UID, t.fenced(false)))
}

func (t turn) keepOrHandBack(ctx context.Context, isLeaving bool) (time.Duration, error) {
	why := "its label " + rules.ManagedLabel + " is gone"
	if isManaged(t.subject) {
		plan, err := t.ask(ctx, "keep", time.Time{}, false)
		if err != nil {
			return t.again(rivalInterval, err)
		}
		if why = obstaclesIn(plan); why == "" {
			t.say(corev1.EventTypeNormal, "Adopted", "podplan runs it, and OpenKruise's controller is kept off")
			return recheckInterval, t.fence.set(ctx, t.subject.UID, t.fenced(false))
		}
	}
	// For the command line it is let go even without a planner, since that has made the checks and does the rest.
	plan, err := t.ask(ctx, "hand-back", time.Now(), false)
	isAccepted := isLeaving || !isManaged(t.subject) && gjson.GetBytes(t.subject.JSON(), "metadata.annotations."+gjson.Escape(acceptedKey)).Exists()
	if err != nil && !isAccepted {
		return t.again(rivalInterval, err)
	}
	if harm := harmIn(plan, isAccepted); harm != "" {
		t.say(corev1.EventTypeWarning, "NotHandedBack", why+", but podplan goes on running it: "+harm)
		return recheckInterval, t.fence.set(ctx, t.subject.UID, t.fenced(false))
	}
	return t.again(conflictDelay, t.handBack(ctx, why))
}

func (t turn) handBack(ctx context.Context, why string) error {
	if err := t.fence.set(ctx, t.subject.UID, t.fenced(true)); err != nil || !t.fence.has(t.subject.UID) {
		return err
	}
	plan, err := t.ask(ctx, "hand-back", time.Now(), true)
	if err != nil || len(plan.GetOperations())+len(plan.GetWaits()) > 0 {
		return err
	}
	if err = t.fence.set(ctx, t.subject.UID, nil); err == nil {
		t.say(corev1.EventTypeNormal, "HandedBack", "OpenKruise runs it again, because "+why)
	}
	return err
}

func (t turn) ask(ctx context.Context, handover string, since time.Time, performs bool) (*podplanv1.Plan, error) {
	planning := t.planning
	planning.Options, planning.ReadOnly, planning.Owns = maps.Clone(planning.Options), !performs, nil
	planning.Options["handover"] = handover
	report := sdk.ReconcileOnce(ctx, t.kind, planning, t.name, since)
	return report.Plan, report.Err
}

func (t turn) fenced(isLeaving bool) *rules.Fenced {
	fenced := &rules.Fenced{Kind: t.kind.Kind, Namespace: t.name.Namespace, Name: t.name.Name, UID: t.subject.UID, IsLeaving: isLeaving}
	for _, name := range gjson.GetBytes(t.subject.JSON(), "spec.volumeClaimTemplates.#.metadata.name").Array() {
		fenced.Claims = append(fenced.Claims, name.Str)
	}
	return fenced
}

// harmIn says what OpenKruise would do wrong, or "".
func harmIn(plan *podplanv1.Plan, isAccepted bool) string {
	if plan.GetVerdict() == podplanv1.Verdict_VERDICT_STUCK {
		return obstaclesIn(plan)
	}
	if losses := plan.GetWarnings(); len(losses) > 0 && !isAccepted {
		return losses[0].GetMessage() + "; podplan hand-back --accept-losses goes on all the same"
	}
	return ""
}

func obstaclesIn(plan *podplanv1.Plan) string {
	var messages []string
	for _, wait := range plan.GetWaits() {
		messages = append(messages, wait.GetMessage())
	}
	return firstLine(strings.Join(slices.Compact(messages), "; "))
}

// say records an Event, unless it is the last one again. The message may quote the object, so it stays out of the log.
func (t turn) say(eventType, reason, message string) {
	if t.said == message {
		return
	}
	t.said = message
	t.events.Event(headOf(t.subject), eventType, reason, firstLine(message))
	slog.Info("adoption", "subject", subjectName{t.kind.Kind, t.name.Namespace, t.name.Name}.String(), "state", reason)
}

// sweepFence also takes the first look, by which unlabelled workloads are known to be in the fence.
func (p *process) sweepFence(ctx context.Context) {
	var due time.Time
	var attached *bool
	poll(ctx, rivalInterval, "cannot tidy the fence", func(ctx context.Context) (err error) {
		seen := p.rivals.latest()
		isBeside := seen.openKruise != nil
		if p.registry != nil && !seen.readAt.IsZero() && (attached == nil || *attached != isBeside) {
			if err := p.fence.attach(ctx, isBeside); err != nil {
				return err
			}
			attached = &isBeside
		}
		if !isBeside || time.Now().Before(due) {
			return nil
		}
		due = time.Now().Add(fenceSweep)
		fenced, _ := p.fence.look(ctx)
		for _, kind := range p.planning.Client.KnownKinds().Subjects() {
			for uid, workload := range fenced {
				if workload.Kind != kind.Kind {
					continue
				}
				stored, failure := p.planning.Store.Get(ctx, kind, workload.Namespace, workload.Name)
				if failure == nil && (stored == nil || stored.UID != uid) {
					failure = p.fence.set(ctx, uid, nil)
				}
				err = errors.Join(err, failure)
			}
		}
		return err
	})
}
