package sdk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	pb "podplan/podplanv1"
)

const (
	// awaitPatience is how long a worker waits for one subject's writes before it turns to other subjects.
	awaitPatience     = 2 * time.Second
	soon              = 10 * time.Millisecond
	failureRetryAfter = 200 * time.Millisecond
	gateRetryAfter    = 2 * time.Second
	// longestRetry bounds the back-off after errors, so that rollouts go on soon after the planner is back.
	longestRetry   = 5 * time.Second
	defaultWorkers = 4
)

// Driver reconciles the subjects of one kind. It must be their only writer, so run it under leader election:
// see [NewManager].
type Driver struct {
	config Config
	kind   schema.GroupVersionKind
	// facts is nil in the Objects form.
	facts    *FactsForm
	resource string
	queue    atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
	// startedAt is when the driver was started, and so elected. Its store may be older, and lack a predecessor's writes.
	startedAt atomic.Pointer[time.Time]

	mutex    sync.Mutex
	subjects map[types.NamespacedName]*subject
}

// subject is what a Driver remembers between reconciles. Losing it costs a request and a back-off, never safety.
type subject struct {
	name        types.NamespacedName
	uid         string
	writes      *Writes
	reads       []*pb.Listing
	unsubscribe func()
	failures    []*pb.Failure
	// isNamespaceTerminating is what the API server has said. A namespace never comes back from that.
	isNamespaceTerminating bool
	facts                  FactsCache
	measurements           measurements
	pace                   pace
	last                   atomic.Pointer[Request]
}

// NewDriver makes a driver for a kind of subject, such as [CloneSet], in the Objects form.
func NewDriver(kind schema.GroupVersionKind, config Config) *Driver {
	return &Driver{config: config.forCluster(), kind: kind, subjects: map[types.NamespacedName]*subject{}}
}

// SetupWithManager runs the driver as a controller of the manager. For other settings, set [Config.Lease], and give
// the driver and its [Driver.Source] to a controller of your own.
func (d *Driver) SetupWithManager(mgr manager.Manager) error {
	if elected, showsLease := mgr.(*Manager); showsLease && d.config.Lease == nil {
		d.config.Lease = elected.Lease
	}
	c, err := controller.New(strings.ToLower(d.kind.Kind), mgr, controller.Options{
		Reconciler:              d,
		MaxConcurrentReconciles: defaultWorkers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](soon, longestRetry),
	})
	if err != nil {
		return err
	}
	return c.Watch(d.Source())
}

// Source wakes a subject when it changes, and when anything that its last plan read does.
func (d *Driver) Source() source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		d.queue.Store(&queue)
		d.startedAt.Store(new(time.Now()))
		wake := func(object *Object) {
			if name := (types.NamespacedName{Namespace: object.Namespace, Name: object.Name}); d.config.Client.KnownKinds().needsPlans(object) {
				d.wakeIn(name, d.pauseFor(name, object))
			}
		}
		all := ListingOf(d.kind, "", "")
		cancel, err := d.config.Store.Subscribe([]*pb.Listing{all}, wake)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, cancel)
		// If the first list is yet to come, the subscription announces it.
		for _, object := range d.config.Store.collection(all).appendMatches(nil, []query{{}}) {
			wake(object)
		}
		return nil
	})
}

// pauseFor has a subject planned at once, unless the change is the status that the driver has just written.
func (d *Driver) pauseFor(name types.NamespacedName, object *Object) time.Duration {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if s := d.subjects[name]; s != nil && s.pace.isEcho(s.last.Load(), object) {
		return minorGathering
	}
	return 0
}

func (d *Driver) wake(name types.NamespacedName) { d.wakeIn(name, 0) }

func (d *Driver) wakeIn(name types.NamespacedName, pause time.Duration) {
	if queue := d.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: name}, pause)
	}
}

// LastRequest returns the last request sent for a subject, or nil.
func (d *Driver) LastRequest(namespace, name string) *Request {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if s := d.subjects[types.NamespacedName{Namespace: namespace, Name: name}]; s != nil {
		return s.last.Load()
	}
	return nil
}

// Reconcile plans for one subject and performs the plan. Calls for the same subject must not overlap.
func (d *Driver) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	s := d.remember(request.NamespacedName)
	report := Report{Writes: s.writes}
	if report.Err = d.readSubject(ctx, s, &report); report.Err != nil {
		return resultOf(report, time.Now())
	}
	// The pods of a subject that is being deleted are the garbage collector's.
	if report.Subject == nil || (d.facts != nil && report.Subject.Terminating) || !d.config.Client.KnownKinds().needsPlans(report.Subject) {
		d.forget(s)
		return reconcile.Result{}, nil
	}
	if report.since, report.Err = d.config.owns(ctx, report.Subject); report.Err != nil {
		d.forget(s)
		return resultOf(report, time.Now())
	}
	report.since = later(report.since, d.leadingSince(report.term))
	if s.uid != report.Subject.UID {
		s.uid, s.reads, s.failures, s.isNamespaceTerminating = report.Subject.UID, nil, nil, false
	}
	if d.facts != nil {
		report.Err = d.planFacts(ctx, s, &report)
	} else {
		report.Err = d.planObjects(ctx, s, &report)
	}
	s.measurements.take(ctx, report.Plan, d.config.Measure, func() { d.wake(s.name) })
	if !errors.Is(report.Err, errBehind) {
		d.config.observe(ctx, report)
	}
	return resultOf(report, time.Now())
}

// ReconcileOnce is [Driver.Reconcile] with a driver of its own, which keeps nothing. Its view holds all that was written
// before since.
func ReconcileOnce(ctx context.Context, kind schema.GroupVersionKind, config Config, name types.NamespacedName, since time.Time) (report Report) {
	config.Observe = func(_ context.Context, observed Report) { report = observed }
	d := NewDriver(kind, config)
	d.startedAt.Store(&since)
	defer d.forget(d.remember(name))
	if _, err := d.Reconcile(ctx, reconcile.Request{NamespacedName: name}); report.Plan == nil {
		report.Err = cmp.Or(report.Err, err, errBehind)
	}
	return report
}

// readSubject fills in the report's term and subject, once the view shows this writer's writes and its predecessor's.
func (d *Driver) readSubject(ctx context.Context, s *subject, report *Report) (err error) {
	if report.term, err = d.config.currentTerm(); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, awaitPatience)
	defer cancel()
	if err := s.writes.Await(patience); errors.Is(err, context.DeadlineExceeded) {
		return errBehind
	} else if err != nil {
		return err
	}
	all := []*pb.Listing{ListingOf(d.kind, "", "")}
	if err := d.config.Store.catchUp(ctx, all, d.leadingSince(report.term), d.waiting()); err != nil {
		return err
	}
	report.Subject, err = d.config.Store.Get(ctx, d.kind, s.name.Namespace, s.name.Name)
	return err
}

// leadingSince is a time after which no other process has written for the driver's subjects.
func (d *Driver) leadingSince(current *term) time.Time {
	return later(current.beginning(), ptr.Deref(d.startedAt.Load(), time.Time{}))
}

func (d *Driver) remember(name types.NamespacedName) *subject {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.subjects[name] == nil {
		d.subjects[name] = &subject{name: name, writes: d.config.Store.NewWrites(), unsubscribe: func() {}}
	}
	return d.subjects[name]
}

func (d *Driver) forget(s *subject) {
	s.unsubscribe()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.subjects, s.name)
}

func (d *Driver) planObjects(ctx context.Context, s *subject, report *Report) error {
	itself := []*pb.Listing{ListingOf(d.kind, s.name.Namespace, s.name.Name)}
	plan, err := d.config.converse(ctx, union(itself, s.reads), func(listed []*pb.Listing) (*pb.Plan, error) {
		objects, err := d.gather(ctx, s, listed, report.since)
		if err != nil {
			return nil, err
		}
		// The subject may have changed since it was first read. Its listing comes first, and so does it.
		if len(objects) == 0 || objects[0].UID != s.uid || objects[0].groupKind() != d.kind.GroupKind() {
			return nil, errSubjectGone
		}
		report.Subject = objects[0]
		report.Request = d.request(s, objects, listed)
		s.last.Store(report.Request)
		return d.config.Client.Plan(ctx, report.Request)
	})
	if err != nil {
		return err
	}
	report.Plan = plan
	if err := d.follow(s, union(itself, plan.GetReads())); err != nil {
		return err
	}
	return d.perform(ctx, s, report, report.Request.Objects)
}

var errSubjectGone = errors.New("the subject was deleted while its objects were gathered")

func (d *Driver) request(s *subject, objects []*Object, listed []*pb.Listing) *Request {
	c, subject, failures := &d.config, objects[0], s.failures
	form := &pb.Objects{Subject: subject.Ref(), Listed: listed, AnswerEncoding: pb.Encoding_ENCODING_RAW}
	request := &Request{Objects: objects}
	// With the time in it, a saved request replays to the same plan.
	if now := timestamppb.Now(); c.Client.KnownKinds().Find(d.kind.GroupKind()).GetRpc() == pb.PlanningRpc_PLANNING_RPC_SPREAD {
		request.Message = &pb.PlanSpreadRequest{
			Now: now, Options: c.Options, MaxOperations: c.MaxOperations, Failures: failures,
			Form: &pb.PlanSpreadRequest_Objects{Objects: form},
		}
	} else {
		request.Message = &pb.PlanUpdateRequest{
			Now: now, Options: c.Options, MaxOperations: c.MaxOperations, Failures: failures,
			Form: &pb.PlanUpdateRequest_Objects{Objects: form}, Measurements: s.measurements.list(),
		}
	}
	return request
}

func (d *Driver) perform(ctx context.Context, s *subject, report *Report, seen []*Object) (err error) {
	plan, namespace := report.Plan, s.name.Namespace
	if namespace != "" && (s.isNamespaceTerminating || d.config.Store.showsTerminating(namespace)) {
		withholdCreations(plan, namespace)
	}
	s.pace.gatherAfter(plan, len(seen), namespace == "")
	if !d.config.ReadOnly {
		report.StatusDue = s.pace.take(plan, time.Now())
	}
	if d.config.Amend != nil {
		d.config.Amend(*report)
	}
	scope := d.config.Client.KnownKinds().ScopeOf(report.Subject, seen, d.config.Options)
	scope.subject = report.Subject
	began := time.Now()
	report.Outcomes, err = d.config.act(ctx, plan, scope, s.writes, report.term)
	if len(report.Outcomes) > 0 {
		s.pace.writeTime = time.Since(began) / time.Duration(len(report.Outcomes))
	}
	if report.Outcomes != nil || len(plan.GetOperations()) == 0 {
		s.failures = append(Failures(plan, report.Outcomes), unanswered(s.failures, plan, report.Outcomes)...)
	}
	if err != nil || slices.ContainsFunc(report.Outcomes, hasNotSucceeded) {
		// The status may be among what was not written.
		s.pace.statusAt = time.Time{}
	}
	s.isNamespaceTerminating = s.isNamespaceTerminating || metTerminatingNamespace(report.Outcomes)
	return err
}

func resultOf(report Report, now time.Time) (reconcile.Result, error) {
	var allowed notBefore
	switch err := report.Err; {
	case errors.As(err, &allowed):
		return reconcile.Result{RequeueAfter: max(time.Time(allowed).Sub(now), soon)}, nil
	case errors.Is(err, errSubjectGone), errors.Is(err, errBehind):
		return reconcile.Result{RequeueAfter: soon}, nil
	case errors.Is(err, ErrGated):
		return reconcile.Result{RequeueAfter: gateRetryAfter}, nil
	case status.Code(err) == codes.InvalidArgument:
		// Only an edit can help, and an edit wakes the subject.
		return reconcile.Result{}, reconcile.TerminalError(err)
	case err != nil:
		return reconcile.Result{}, err
	}
	// A failure changes no object, so no watch would call for the plan that decides on its back-off. Nor does a lapse
	// of the lease, which skips operations.
	if slices.ContainsFunc(report.Outcomes, hasNotSucceeded) {
		return reconcile.Result{RequeueAfter: failureRetryAfter}, nil
	}
	plan, due := report.Plan, report.StatusDue
	if asked := plan.GetPlannedAt().AsTime().Add(plan.GetRequeueAfter().AsDuration()); plan.GetRequeueAfter() != nil && (due.IsZero() || asked.Before(due)) {
		due = asked
	}
	if due.IsZero() {
		return reconcile.Result{}, nil
	}
	after := due.Sub(now)
	if len(plan.GetOperations()) > 0 && report.Outcomes == nil {
		// A plan that was only reported would come back the same.
		after = max(after, gateRetryAfter)
	}
	return reconcile.Result{RequeueAfter: max(after, soon)}, nil
}

func hasNotSucceeded(outcome Outcome) bool { return !outcome.Succeeded() }
