package controller

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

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
	guard    *kruiseGuard
	journal  *journal
	drivers  map[string]*sdk.Driver
	// Each says what this replica still lacks to be ready.
	checks []func() error
}

// Run works until ctx ends or the leader lease is lost.
func Run(ctx context.Context, config Config) error {
	// Admissions under way at shutdown still need the watches.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	p, err := connect(lifetime, config)
	if err != nil {
		return err
	}
	defer p.planning.Client.Close()
	if err := errors.Join(p.addGuard(), p.addReconcilers(lifetime), p.addWebhooks()); err != nil {
		return err
	}
	debug := debugPages{journal: p.journal, mode: p.mode, lastRequest: p.lastRequest}
	if err := errors.Join(
		serve(p.host, "health", config.HealthListen, healthPages(p.readiness, p.mode), nil),
		serve(p.host, "debug", config.DebugListen, debug.handler(), nil),
	); err != nil {
		return err
	}
	return p.host.Start(ctx)
}

func connect(ctx context.Context, config Config) (*process, error) {
	access, err := loadKubeconfig(config.Kubeconfig)
	if err != nil {
		return nil, err
	}
	p := &process{
		config: config, drivers: map[string]*sdk.Driver{}, journal: &journal{entries: map[subjectName]journalEntry{}},
		planning: sdk.Config{Options: config.Options, ReadOnly: config.Shadow},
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
	p.cluster = client.WithFieldOwner(p.cluster, "podplan")
	if p.planning.Store, err = sdk.NewStore(ctx, access); err != nil {
		return nil, err
	}
	var options []sdk.Option
	files := sdk.TLSFiles{CA: config.PlannerCA, Cert: config.PlannerCert, Key: config.PlannerKey, ServerName: config.PlannerServerName}
	if files != (sdk.TLSFiles{}) {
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
	// Admissions must not queue in the client. The API server's own fairness sets the pace.
	access.QPS = -1
	access.WarningHandler = rest.NoWarnings{}
	return access, nil
}

func (p *process) addGuard() error {
	if p.config.Shadow || p.config.IgnoreKruiseLease {
		return nil
	}
	p.guard = &kruiseGuard{cluster: p.cluster, lease: client.ObjectKey{Namespace: p.config.KruiseNamespace, Name: kruiseLease}}
	p.planning.Gate = func(context.Context) error { return p.guard.allows() }
	p.checks = append(p.checks, p.guard.readiness)
	return p.host.Add(everyReplica(p.guard.run))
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
	return p.host.Add(everyReplica(func(ctx context.Context) {
		// The watch logs its failures and tries again, and drivers can do without it.
		_ = p.planning.Store.WatchNamespaces(ctx)
	}))
}

func (p *process) newRecorder(ctx context.Context) (record.EventRecorder, error) {
	core, err := typedcorev1.NewForConfigAndClient(p.host.GetConfig(), p.host.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// The default, one Event in five minutes after a burst, would drop the last of a rollout, which matters most.
	limits := record.CorrelatorOptions{QPS: 1, BurstSize: 100}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(limits))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	return broadcaster.NewRecorder(p.host.GetScheme(), corev1.EventSource{Component: "podplan"}), nil
}

func (p *process) addWebhooks() error {
	if p.config.WebhookListen == "" {
		return nil
	}
	admitter := sdk.NewAdmitter(p.planning)
	rollouts := liveRollouts{cluster: p.cluster, view: p.planning.Store, kinds: p.planning.Client.KnownKinds}
	hooks := http.NewServeMux()
	hooks.Handle("POST /mutate-pod", &admission.Webhook{Handler: &podWebhook{guard: p.guard, stages: []podStage{
		{task: "place this pod for its WorkloadSpread", concerns: admitter.Selects, batches: newBatcher(admitter.Spread)},
		{task: "inject this pod's sidecars", concerns: admitter.Selects, batches: newBatcher(admitter.Inject)},
	}}})
	hooks.Handle("POST /mutate-workload", &admission.Webhook{
		Handler: &workloadWebhook{guard: p.guard, hasRollout: rollouts.govern, hold: admitter.Edit},
	})
	keeper := &certificates{
		cluster: p.cluster, secret: client.ObjectKey{Namespace: p.config.Namespace, Name: p.config.WebhookSecret},
		configuration: p.config.WebhookConfig, hosts: p.config.WebhookHosts,
	}
	p.checks = append(p.checks, func() error {
		_, err := keeper.get(nil)
		return err
	})
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: keeper.get}
	return errors.Join(
		p.host.Add(everyReplica(keeper.run)), p.warm(admitter), serve(p.host, "webhook", p.config.WebhookListen, hooks, secure),
	)
}

// warm keeps the replica unready until it has listed what every admission reads.
func (p *process) warm(admitter *sdk.Admitter) error {
	var isWarm atomic.Bool
	p.checks = append(p.checks, func() error {
		if !isWarm.Load() {
			return errors.New("SidecarSets, WorkloadSpreads and Rollouts are not listed yet")
		}
		return nil
	})
	return p.host.Add(everyReplica(func(ctx context.Context) {
		ctx, done := context.WithCancel(ctx)
		defer done()
		poll(ctx, guardInterval, "cannot list what admissions read", func(ctx context.Context) error {
			err := admitter.Warm(ctx)
			if err == nil {
				isWarm.Store(true)
				done()
			}
			return err
		})
	}))
}

func (p *process) readiness() (err error) {
	for _, check := range p.checks {
		err = errors.Join(err, check())
	}
	return err
}

// mode says whether this replica writes, or why not.
func (p *process) mode() string {
	if p.config.Shadow {
		return "shadow: writing nothing"
	}
	if err := p.guard.allows(); err != nil {
		return "writing nothing: " + err.Error()
	}
	if lease := p.host.Lease; lease != nil && !lease.IsHeld() {
		return "standing by: only the leader plans"
	}
	return "leading"
}

func (p *process) lastRequest(name subjectName) (proto.Message, error) {
	if driver := p.drivers[name.Kind]; driver != nil {
		if request := driver.LastRequest(name.Namespace, name.Name); request != nil {
			return request.Whole()
		}
	}
	return nil, nil
}
