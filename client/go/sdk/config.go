package sdk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

// Kinds for [NewDriver], as [Kinds.Subjects] also lists them. If the cluster serves another version, that one is used.
var (
	CloneSet       = schema.GroupVersionKind{Group: "apps.kruise.io", Version: "v1alpha1", Kind: "CloneSet"}
	SidecarSet     = schema.GroupVersionKind{Group: "apps.kruise.io", Version: "v1alpha1", Kind: "SidecarSet"}
	WorkloadSpread = schema.GroupVersionKind{Group: "apps.kruise.io", Version: "v1alpha1", Kind: "WorkloadSpread"}
	Rollout        = schema.GroupVersionKind{Group: "rollouts.kruise.io", Version: "v1beta1", Kind: "Rollout"}
)

var (
	podKind       = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
)

// ErrGated wraps why writes were held back: the error of a [Config.Gate], or [ErrNotLeading].
var ErrGated = errors.New("writes are held back")

// Config is what a [Driver] or an [Admitter] works with. Client and Store are required, and may be shared.
type Config struct {
	Client *Client
	Store  *Store
	// Options are the planner's options by name. Here native-deployments is true unless it is given.
	Options map[string]string
	// ReadOnly plans and reports, and writes nothing.
	ReadOnly bool
	// Lease is checked before each write of a Driver. [Driver.SetupWithManager] takes it from a [Manager]. Without
	// one, a Driver writes nothing for 15 seconds after the process was paused, which lets an elector stop it. An
	// Admitter needs none: every replica admits, and a reservation has a precondition.
	Lease *Lease
	// Gate is asked before the first write of each plan. While it returns an error, nothing is written.
	Gate func(context.Context) error
	// Owns is for subjects that another writer may have. A Driver asks it before each plan and each write, and leaves the
	// subject alone while it fails. It returns a time since which nobody else has written. Nil: every subject is owned.
	Owns func(context.Context, *Object) (since time.Time, err error)
	// Amend may edit a Driver's plan before it is checked and performed, such as to add conditions to its status.
	Amend func(Report)
	// Throttle is called before each write, and before each list of a Driver. The Wait of a rate limiter fits.
	Throttle func(context.Context) error
	// Observe is called after each plan has been acted on, and after each failure to get one. Calls for different
	// subjects may overlap.
	Observe func(context.Context, Report)
	// Measure answers the queries of metric checks. Without it they have no value, and their releases wait.
	Measure Measure
	// Concurrency is the most operations of one plan in flight at once. Zero: 16.
	Concurrency int
	// MaxOperations is the most operations in one plan. Zero: the planner's default.
	MaxOperations uint32
}

// forCluster keeps plans from competing with Kubernetes' own Deployment controller, which nearly every cluster runs.
func (c Config) forCluster() Config {
	options := map[string]string{"native-deployments": "true"}
	maps.Copy(options, c.Options)
	c.Options = options
	return c
}

// Report tells what came of one reconcile or admission.
type Report struct {
	// Subject is nil for an admission.
	Subject *Object
	// Request is the last one sent. It is nil if none could be made.
	Request *Request
	// Plan is nil if the planner gave none. In the Facts form its operations are made from the decisions.
	Plan *pb.Plan
	// Outcomes has an entry for each of the plan's operations. It is nil if they were not attempted.
	Outcomes []Outcome
	// StatusDue is set if a status with only new counts was left out of the plan. The subject is planned again by then.
	StatusDue time.Time
	// Err is why there is no plan, or why it was not attempted: see [ErrOutOfScope] and [ErrGated].
	Err error
	// Writes takes the writes that the observer makes to the subject, so that the next plan waits for those too.
	Writes *Writes

	term *term
	// since is a time after which no other process has written for the subject.
	since time.Time
}

// WhileLeading is for the observer's own writes. It calls write only if the lease has been held ever since the plan
// was begun, and cancels it if the lease lapses. Otherwise it returns [ErrNotLeading].
func (r Report) WhileLeading(ctx context.Context, write func(context.Context) error) error {
	return r.term.during(ctx, write)
}

// currentTerm fails while a driver may not write. It returns nil where there is nothing to guard.
func (c *Config) currentTerm() (*term, error) {
	switch {
	case c.ReadOnly:
		return nil, nil
	case c.Lease != nil:
		return c.Lease.tenure.current()
	case c.Store.pauses != nil:
		return c.Store.pauses.tenure.current()
	}
	return nil, nil
}

func (c *Config) owns(ctx context.Context, subject *Object) (since time.Time, err error) {
	if c.Owns == nil || subject == nil {
		return since, nil
	}
	if since, err = c.Owns(ctx, subject); err != nil {
		err = fmt.Errorf("%w: %w", ErrGated, err)
	}
	return since, err
}

func (c *Config) observe(ctx context.Context, report Report) {
	if c.Observe != nil {
		c.Observe(ctx, report)
	}
}

// act checks the whole plan, and then performs it unless the configuration holds it back.
func (c *Config) act(ctx context.Context, plan *pb.Plan, scope Scope, writes *Writes, term *term) ([]Outcome, error) {
	operations := plan.GetOperations()
	if len(operations) == 0 {
		return nil, nil
	}
	if err := CheckScope(operations, scope); err != nil || c.ReadOnly {
		return nil, err
	}
	if c.Gate != nil {
		if err := c.Gate(ctx); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrGated, err)
		}
	}
	return Perform(ctx, operations, c.Concurrency, func(ctx context.Context, operation *pb.Operation) error {
		if err := throttled(ctx, c.Throttle); err != nil {
			return fmt.Errorf("%w: %w", ErrGated, err)
		}
		if _, err := c.owns(ctx, scope.subject); err != nil {
			return err
		}
		return term.during(ctx, func(ctx context.Context) error { return writes.Apply(ctx, operation) })
	}), nil
}

var errNoPlan = errors.New("the planner answered without a plan")

// mostRounds bounds a conversation in which each plan needs something new. Chains of owners make the longest.
const mostRounds = 12

// converse asks for plans until one needs nothing more. ask gathers the listings and calls the planner.
func (c *Config) converse(ctx context.Context, listed []*pb.Listing, ask func([]*pb.Listing) (*pb.Plan, error)) (*pb.Plan, error) {
	for range mostRounds {
		plan, err := ask(listed)
		if err != nil {
			return nil, err
		}
		if plan == nil {
			return nil, errNoPlan
		}
		c.Client.refreshKinds(ctx, plan)
		if len(plan.GetNeeds()) == 0 {
			return plan, nil
		}
		for _, need := range plan.GetNeeds() {
			if err := c.Store.ensureFields(ctx, need); err != nil {
				return nil, err
			}
		}
		listed = union(listed, plan.GetNeeds())
	}
	return nil, fmt.Errorf("the planner still needs objects after %d requests", mostRounds)
}
