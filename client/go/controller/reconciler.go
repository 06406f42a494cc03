package controller

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"podplan/podplanv1"
	"podplan/sdk"
)

const (
	// They mostly wait for the API server.
	workersPerKind = 16
	shortestRetry  = 10 * time.Millisecond
	longestRetry   = 5 * time.Second
	// How long a condition waits for the view to show the plan's own writes.
	viewPatience = time.Second
	// How often a subject looks whether OpenKruise has gone, if only its condition is due.
	yieldInterval = 15 * time.Second
)

// reconciler has the SDK's driver reconcile the subjects of one kind, and tells users what came of it.
type reconciler struct {
	*process
	kind     schema.GroupVersionKind
	driver   *sdk.Driver
	reporter reporter
	herald   herald
	adoption adoption
	// takesConditions is set while the kind's schema is known to keep them. Another could refuse a whole status for them.
	takesConditions atomic.Bool
}

// reportKey finds, in the context of a reconcile, where the driver's report is to go.
type reportKey struct{}

func newReconciler(kind schema.GroupVersionKind, p *process, events record.EventRecorder) *reconciler {
	planning := p.planning
	planning.Observe = func(ctx context.Context, report sdk.Report) {
		if slot, isWanted := ctx.Value(reportKey{}).(*sdk.Report); isWanted {
			*slot = report
		}
	}
	r := &reconciler{
		process: p, kind: kind, reporter: reporter{events: events, isOfWorkloads: p.planning.Client.KnownKinds().Find(kind.GroupKind()).GetPodOwner() != nil},
		herald:   herald{events: events},
		adoption: adoption{process: p, kind: kind, events: events},
	}
	planning.Amend, planning.Throttle = r.addConditions, p.limiter.Wait
	r.driver = sdk.NewDriver(kind, planning)
	return r
}

func (r *reconciler) addTo(host manager.Manager) error {
	c, err := controller.New(strings.ToLower(r.kind.Kind), host, controller.Options{
		Reconciler: r, MaxConcurrentReconciles: workersPerKind,
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestRetry, longestRetry),
	})
	if err != nil {
		return err
	}
	return c.Watch(r.driver.Source())
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var again time.Duration
	var err error
	if !r.isMarked() {
		again, err = r.adoption.tend(ctx, request.NamespacedName)
	}
	if err != nil && ctx.Err() == nil {
		name := subjectName{r.kind.Kind, request.Namespace, request.Name}
		slog.Warn("cannot move a workload yet", "subject", name.String(), "error", standingOfError(err).loggable())
		again = rivalInterval
	}
	result, err := r.plan(ctx, request)
	if err == nil {
		result.RequeueAfter = sooner(result.RequeueAfter, again)
	}
	return result, err
}

func (r *reconciler) plan(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var report sdk.Report
	result, err := r.driver.Reconcile(context.WithValue(ctx, reportKey{}, &report), request)
	if ctx.Err() != nil {
		// The process is stopping. What that cut short is no error, and the next leader plans again.
		return reconcile.Result{}, nil
	}
	name := subjectName{r.kind.Kind, request.Namespace, request.Name}
	if report.Subject == nil && err == nil && r.driver.LastRequest(request.Namespace, request.Name) == nil {
		r.journal.forget(name)
		r.herald.forget(name)
		r.reporter.forget(request.NamespacedName)
	}
	// With neither a plan nor an error, the subject is gone or is still waiting to see its writes.
	if report.Subject == nil || report.Plan == nil && err == nil {
		return result, err
	}
	r.herald.announce(name, report)
	current := standingOfPlan(report.Plan)
	if err != nil {
		current = standingOfError(report.Err)
	}
	if r.isMarked() {
		r.noteMarked(name, current, report)
		return result, err
	}
	r.journal.record(name, current, report.Plan, report.Outcomes != nil)
	again, showErr := r.show(ctx, report, current)
	if showErr != nil {
		slog.Warn("cannot write the condition", "subject", name.String(), "error", firstLine(showErr.Error()))
		again = longestRetry
	}
	// An invalid subject waits for an edit, and the complaint, which may quote it, stays out of the log.
	if err != nil && !errors.Is(err, reconcile.TerminalError(nil)) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: sooner(result.RequeueAfter, again)}, nil
}

// isMarked tells a kind of which only some objects are subjects. They are not podplan's, so they get no condition.
func (r *reconciler) isMarked() bool {
	return r.planning.Client.KnownKinds().Find(r.kind.GroupKind()).GetSubjectMark() != ""
}

// noteMarked keeps such a subject in the journal only while it is stuck, since there may be one for each pod.
func (r *reconciler) noteMarked(name subjectName, current standing, report sdk.Report) {
	if current.status != metav1.ConditionTrue || r.config.Shadow && len(report.Plan.GetOperations()) > 0 {
		r.journal.record(name, current, report.Plan, report.Outcomes != nil)
	} else {
		r.journal.forget(name)
	}
}

// show writes the condition and Events, and returns how soon it must be called again, or 0.
func (r *reconciler) show(ctx context.Context, report sdk.Report, current standing) (time.Duration, error) {
	hasFailed := slices.ContainsFunc(report.Outcomes, func(outcome sdk.Outcome) bool { return outcome.Err != nil })
	if slices.ContainsFunc(report.Outcomes, func(outcome sdk.Outcome) bool { return apierrors.IsInvalid(outcome.Err) }) {
		r.takesConditions.Store(false)
	}
	switch {
	case r.config.Shadow:
		return 0, nil
	case hasFailed && (current.reason == reasonDone || !saysDone(report.Subject)):
		// After a failure the next plan, which is due at once, knows better. But that may fail too, and so on for as
		// many pods as there are, and Done must not stand meanwhile.
		return 0, nil
	}
	if _, err := r.owns(ctx, report.Subject); err != nil {
		return yieldInterval, nil
	}
	subject, err := r.afterWrites(ctx, report)
	if subject == nil {
		return conflictDelay, err
	}
	if !hasFailed && storedCondition(subject) != nil {
		r.takesConditions.Store(true)
	}
	patchStatus := func(ctx context.Context, subject *unstructured.Unstructured, patch []byte) error {
		if err := r.limiter.Wait(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		err := r.cluster.Status().Patch(ctx, subject, client.RawPatch(types.MergePatchType, patch))
		if err == nil {
			report.Writes.Wrote(subject)
		}
		return err
	}
	hasRidden := slices.ContainsFunc(report.Plan.GetOperations(), func(it *podplanv1.Operation) bool { return isStatusOf(report.Subject, it) })
	var again time.Duration
	err = report.WhileLeading(ctx, func(ctx context.Context) (err error) {
		again, err = r.reporter.report(ctx, shown{subject, patchStatus, !report.StatusDue.IsZero(), hasRidden}, current, report.Plan.GetWarnings(), time.Now())
		return err
	})
	return again, err
}

func saysDone(object *sdk.Object) bool {
	return storedCondition(headOf(object))["reason"] == reasonDone
}

// afterWrites returns the subject as the plan left it, or nil if it is no longer what was planned for.
func (r *reconciler) afterWrites(ctx context.Context, report sdk.Report) (*unstructured.Unstructured, error) {
	patience, cancel := context.WithTimeout(ctx, viewPatience)
	defer cancel()
	// On a view that still lags, the condition's resourceVersion makes the write fail safely.
	_ = report.Writes.Await(patience)
	latest, err := r.planning.Store.Get(ctx, r.kind, report.Subject.Namespace, report.Subject.Name)
	if latest == nil {
		return nil, err
	}
	subject := headOf(latest)
	if latest != report.Subject && (latest.UID != report.Subject.UID || subject.GetGeneration() != headOf(report.Subject).GetGeneration()) {
		return nil, nil
	}
	return subject, nil
}
