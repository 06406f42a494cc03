package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

const leaderLease = "podplan-controller"

// process is the parts of one replica.
type process struct {
	config Config
	host   *sdk.Manager
	// Reads the API server itself. The planner's view is planning.Store.
	cluster  client.Client
	planning sdk.Config
	// limiter is shared by all reconciling. Admissions and the Lease never wait for it.
	limiter      flowcontrol.RateLimiter
	rivals       *rivals
	fence        *fence
	certificates *certificates
	// Nil without webhooks.
	registry  *registry
	journal   *journal
	drivers   map[string]*sdk.Driver
	listeners listeners
	readiness readiness
	hasRules  milestone
}

// Run works until ctx ends or the leader lease is lost.
func Run(ctx context.Context, config Config) error {
	// Admissions are answered for longer than anything is reconciled.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	p, err := connect(lifetime, config)
	if err != nil {
		return err
	}
	defer p.planning.Client.Close()
	defer p.listeners.close()
	isChecked := p.readiness.await("the planner has not accepted the options yet")
	p.watchRivals(lifetime)
	if err := p.startAdmitting(lifetime, isChecked.done); err != nil {
		return err
	}
	if err := p.listeners.serve("health", config.HealthListen, healthPages(p.readiness.check, p.mode), nil); err != nil {
		return err
	}
	if err := checkOptions(ctx, p.planning); err != nil || ctx.Err() != nil {
		return err
	}
	isChecked.pass()
	// A pod that it made before the rules are in force would get no sidecars.
	select {
	case <-p.hasRules.done:
	case <-ctx.Done():
		p.drain()
		return nil
	}
	return p.lead(ctx, lifetime)
}

// lead stands for election, and works while it leads.
func (p *process) lead(ctx, lifetime context.Context) error {
	debug := debugPages{journal: p.journal, mode: p.mode, lastRequest: p.lastRequest}
	register := ctrlmetrics.Registry.Register
	if err := errors.Join(
		p.addReconcilers(lifetime), p.addUpkeep(), register(subjectMetrics{p.journal}), register(releaseEvents), register(releaseValues),
	); err != nil {
		return err
	}
	if err := p.listeners.serve("debug", p.config.DebugListen, debug.handler(), nil); err != nil {
		return err
	}
	drained := make(chan struct{})
	context.AfterFunc(ctx, func() {
		p.drain()
		close(drained)
	})
	err := p.host.Start(ctx)
	if ctx.Err() == nil {
		// The lease is lost, which says nothing against the webhooks.
		p.drain()
		return err
	}
	<-drained
	return err
}

// drain goes on answering while the API server learns that this replica is leaving.
func (p *process) drain() {
	p.readiness.await("stopping")
	p.listeners.isDraining.Store(true)
	time.Sleep(p.config.DrainDelay)
}

func connect(ctx context.Context, config Config) (*process, error) {
	access, err := loadKubeconfig(config.Kubeconfig)
	if err != nil {
		return nil, err
	}
	p := &process{
		config: config, drivers: map[string]*sdk.Driver{}, journal: &journal{entries: map[subjectName]journalEntry{}},
		limiter:  flowcontrol.NewTokenBucketRateLimiter(float32(config.QPS), config.Burst),
		hasRules: milestone{make(chan struct{})},
		planning: sdk.Config{Options: config.Options, ReadOnly: config.Shadow, MaxOperations: config.maxOperations()},
	}
	if p.planning.Measure, err = config.measure(); err != nil {
		return nil, fmt.Errorf("--prometheus: %w", err)
	}
	if p.host, err = sdk.NewManager(access, manager.Options{
		LeaderElection: config.LeaderElect, LeaderElectionID: leaderLease, LeaderElectionNamespace: config.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metrics.Options{BindAddress: cmp.Or(config.MetricsListen, "0")},
	}); err != nil {
		return nil, err
	}
	p.planning.Lease = p.host.Lease
	direct := client.Options{HTTPClient: p.host.GetHTTPClient(), Mapper: p.host.GetRESTMapper()}
	if p.cluster, err = client.New(access, direct); err != nil {
		return nil, err
	}
	p.cluster = client.WithFieldOwner(p.cluster, rules.FieldManager)
	p.certificates = &certificates{cluster: p.cluster, config: config}
	p.fence = &fence{cluster: p.cluster, config: config}
	p.planning.Gate = func(context.Context) error { return p.registry.checkInstalled() }
	p.planning.Owns = p.owns
	if p.planning.Store, err = sdk.NewStore(ctx, access, sdk.WithPreferredVersions()); err != nil {
		return nil, err
	}
	var options []sdk.Option
	files := sdk.TLSFiles{CA: config.PlannerCA, Cert: config.PlannerCert, Key: config.PlannerKey, ServerName: config.PlannerServerName}
	if config.PlannerSecrets != "" {
		options = append(options, sdk.WithTLSConfig(p.certificates.toPlanner))
	} else if files != (sdk.TLSFiles{}) {
		options = append(options, sdk.WithTLS(files))
	}
	p.planning.Client, err = sdk.Dial(config.Planner, options...)
	return p, err
}

func loadKubeconfig(path string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	access, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("no cluster to work on; give --kubeconfig: %w", err)
	}
	// Admissions must not queue in the client. Reconciling has a limiter of its own.
	access.QPS = -1
	access.WarningHandler = rest.NoWarnings{}
	return access, nil
}

func (p *process) watchRivals(ctx context.Context) {
	if p.config.Shadow || p.config.IgnoreKruiseLease {
		return
	}
	p.rivals = &rivals{cluster: p.cluster, namespace: p.config.KruiseNamespace, isRead: p.readiness.await(errRivalsUnknown.Error())}
	go p.rivals.run(ctx)
}

func (p *process) addReconcilers(ctx context.Context) (err error) {
	var events record.EventRecorder
	if !p.config.Shadow {
		if events, err = p.newRecorder(ctx); err != nil {
			return err
		}
	}
	for _, kind := range p.planning.Client.Kinds(ctx).Subjects() {
		r := newReconciler(kind, p, events)
		p.drivers[kind.Kind] = r.driver
		if err := r.addTo(p.host); err != nil {
			return err
		}
	}
	// The watch logs its failures and tries again, and drivers can do without it.
	go func() { _ = p.planning.Store.WatchNamespaces(ctx) }()
	return nil
}

// addUpkeep gives the leader its work besides the subjects.
func (p *process) addUpkeep() (err error) {
	if p.config.Shadow {
		return nil
	}
	stored := storedObjects{p}
	tasks := []func(context.Context){stored.run, p.sweepFence}
	if p.registry != nil {
		tasks = append(tasks, p.registry.lead, (&definitions{process: p, stored: stored}).run)
	}
	for _, task := range tasks {
		err = errors.Join(err, p.host.Add(manager.RunnableFunc(func(ctx context.Context) error {
			task(ctx)
			return nil
		})))
	}
	return err
}

func (p *process) newRecorder(ctx context.Context) (record.EventRecorder, error) {
	access := rest.CopyConfig(p.host.GetConfig())
	access.RateLimiter, access.ContentType = p.limiter, runtime.ContentTypeProtobuf
	core, err := typedcorev1.NewForConfigAndClient(access, p.host.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// The default, one Event in five minutes after a burst, would drop the last of a rollout, which matters most.
	limits := record.CorrelatorOptions{QPS: 1, BurstSize: 100}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(limits))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	return broadcaster.NewRecorder(p.host.GetScheme(), corev1.EventSource{Component: "podplan"}), nil
}

// mode says whether this replica writes, or why not.
func (p *process) mode() string {
	if p.config.Shadow {
		return "shadow: writing nothing"
	}
	if err := p.mayWrite(""); errors.Is(err, errOpenKruise) {
		return "writing only to adopted workloads: " + err.Error()
	} else if err != nil {
		return "writing nothing: " + err.Error()
	}
	if lease := p.host.Lease; lease != nil && !lease.IsHeld() {
		return "standing by: only the leader plans"
	}
	if err := p.mayWrite(rolloutsGroup); err != nil {
		return "leading, but for Rollouts: " + err.Error()
	}
	return "leading"
}

// lastRequest is masked, so that it can be shared.
func (p *process) lastRequest(ctx context.Context, name subjectName) (proto.Message, error) {
	var request *sdk.Request
	if driver := p.drivers[name.Kind]; driver != nil {
		request = driver.LastRequest(name.Namespace, name.Name)
	}
	if request == nil {
		return nil, nil
	}
	masked, err := p.planning.Client.Mask(ctx, &sdk.Request{Message: &podplanv1.MaskRequest{}, Objects: request.Objects})
	if err != nil {
		return nil, errors.New("cannot mask the request: " + messageOf(err))
	}
	whole, err := request.Whole()
	if form, hasObjects := whole.(interface{ GetObjects() *podplanv1.Objects }); hasObjects && form.GetObjects() != nil {
		form.GetObjects().Items = masked.GetItems()
	}
	maskFailures(whole)
	return whole, err
}

// maskFailures takes out the API server's words, which may quote what it refused.
func maskFailures(request proto.Message) {
	if planning, ok := request.(interface{ GetFailures() []*podplanv1.Failure }); ok {
		for _, failure := range planning.GetFailures() {
			failure.Message = "masked"
		}
	}
}
