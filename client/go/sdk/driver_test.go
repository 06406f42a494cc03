package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	pb "podplan/podplanv1"
)

func requestFor(subject *Object) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: subject.Namespace, Name: subject.Name}}
}

func TestADriverLeavesDeploymentsToKubernetesUnlessToldOtherwise(t *testing.T) {
	store, _ := snapshot(claims, nil)
	for want, given := range map[string]map[string]string{"true": nil, "false": {"native-deployments": "false"}} {
		report := reconcileOnce(t, CloneSet, Config{Client: dialPlanner(t), Store: store, ReadOnly: true, Options: given})
		if got := report.Request.Message.(*pb.PlanUpdateRequest).GetOptions()["native-deployments"]; got != want {
			t.Errorf("with %v, the request has %q", given, got)
		}
	}
}

func TestOneOperationOutOfScopeRefusesThePlan(t *testing.T) {
	store, _ := snapshot(claims, map[string]string{"CloneSet": set("/spec/replicas", "1")})
	report := reconcileOnce(t, CloneSet, Config{Client: dialPlanner(t), Store: store, ReadOnly: true})
	stranger := must(Encode(parse(`{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"cs-pvc","name":"stranger"}}`)))
	scope := ScopeOf(report.Subject, append(report.Request.Objects, stranger), nil)
	operations := report.Plan.GetOperations()
	if err := CheckScope(operations, scope); err != nil {
		t.Fatal(err)
	}
	deletion := operations[slices.IndexFunc(operations, func(o *pb.Operation) bool { return o.Kind == "Pod" && o.Verb == pb.Verb_VERB_DELETE })]
	for name, spoil := range map[string]func(*pb.Operation){
		"another's pod":     func(o *pb.Operation) { o.Name = stranger.Name },
		"another namespace": func(o *pb.Operation) { o.Namespace = "other" },
		"another resource":  func(o *pb.Operation) { o.Resource = "secrets" },
		"an unknown verb":   func(o *pb.Operation) { o.Verb = 9 },
		"a later operation": func(o *pb.Operation) { o.DependsOn = []uint32{99} },
		"a subresource": func(o *pb.Operation) {
			o.Verb, o.PatchType, o.Subresource = pb.Verb_VERB_PATCH, pb.PatchType_PATCH_TYPE_JSON, "ephemeralcontainers"
		},
		"an unowned pod": func(o *pb.Operation) {
			o.Verb, o.Name, o.Body = pb.Verb_VERB_CREATE, stranger.Name, Raw(stranger.JSON())
		},
		"the subject's end": func(o *pb.Operation) {
			o.ApiVersion, o.Kind, o.Resource, o.Name = report.Subject.APIVersion, "CloneSet", "clonesets", "web"
		},
	} {
		spoilt := proto.CloneOf(deletion)
		spoil(spoilt)
		plan := &pb.Plan{Operations: append(slices.Clone(operations), spoilt)}
		if outcomes, err := new(Config).act(t.Context(), plan, scope, store.NewWrites(), nil); outcomes != nil || !errors.Is(err, ErrOutOfScope) {
			t.Errorf("%s: %v, %v", name, outcomes, err)
		}
	}
}

func TestAGateHoldsWritesBackAndFailuresAreReported(t *testing.T) {
	store, _ := snapshot(claims, map[string]string{"CloneSet": set("/spec/replicas", "1")})
	var report Report
	closed := errors.New("closed")
	driver := NewDriver(CloneSet, Config{
		Client: dialPlanner(t), Store: store,
		Gate: func(context.Context) error { return closed }, Observe: func(_ context.Context, r Report) { report = r },
	})
	request := requestFor(&Object{Namespace: "cs-pvc", Name: "web"})
	if result := must(driver.Reconcile(t.Context(), request)); !errors.Is(report.Err, ErrGated) || report.Outcomes != nil || result.RequeueAfter == 0 {
		t.Fatalf("%v, %v, %v", report.Err, report.Outcomes, result)
	}
	// A memory store fails every write.
	closed = nil
	must(driver.Reconcile(t.Context(), request))
	result := must(driver.Reconcile(t.Context(), request))
	if sent := driver.LastRequest("cs-pvc", "web").Message.(*pb.PlanUpdateRequest); len(sent.GetFailures()) == 0 || result.RequeueAfter == 0 {
		t.Errorf("failures %v, %v", sent.GetFailures(), result)
	}
}

func TestOnlyTheDependantsOfAFailureAreSkipped(t *testing.T) {
	plan := &pb.Plan{Operations: []*pb.Operation{
		{Name: "refused", FailedAttempts: 2}, {}, {DependsOn: []uint32{0, 1}}, {DependsOn: []uint32{2}}, {DependsOn: []uint32{1, 1}},
	}}
	refusal := apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "refused", errors.New("quota"))
	outcomes := Perform(t.Context(), plan.Operations, 2, func(_ context.Context, operation *pb.Operation) error {
		if operation.Name == "refused" {
			return refusal
		}
		return nil
	})
	if want := []Outcome{{Err: refusal}, {}, {Skipped: true}, {Skipped: true}, {}}; !slices.Equal(outcomes, want) {
		t.Errorf("got %v", outcomes)
	}
	if failures := Failures(plan, outcomes); len(failures) != 1 || failures[0].StatusReason != "Forbidden" || failures[0].Attempts != 3 {
		t.Errorf("got %v", failures)
	}
}

func TestAnAdmissionSendsOnlyTheSetsThatSelectThePod(t *testing.T) {
	store := NewMemoryStore()
	for n := range 1000 {
		must(0, store.Put(parse(fmt.Sprintf(`{"apiVersion":"apps.kruise.io/v1alpha1","kind":"SidecarSet","metadata":{"name":"s%d"},
			"spec":{"selector":{"matchLabels":{"env":"prod","app":"a%d"}},"containers":[{"name":"s%[1]d","image":"s:1"}]}}`, n, n/3))))
	}
	pod := func(app string) *pb.Admission {
		return &pb.Admission{Pod: Raw([]byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","labels":{"env":"prod","app":"` + app +
			`"}},"spec":{"containers":[{"name":"main","image":"m:1"}]}}`))}
	}
	client, sent := dialPlanner(t), 0
	admitter := NewAdmitter(Config{Client: client, Store: store, Observe: func(_ context.Context, r Report) { sent = len(r.Request.Objects) }})
	pods := []*pb.Admission{pod("none"), pod("a7")}
	results := must(admitter.Inject(t.Context(), pods))
	if sent != 3 || results[0].GetPatch() != nil || results[1].GetPatch() == nil || len(results[1].GetFindings()) != 3 {
		t.Errorf("sent %d sets, and got %v", sent, results)
	}
	client.Close()
	if results, err := admitter.Inject(t.Context(), pods); err == nil || results[0] == nil || results[1] != nil {
		t.Errorf("without a planner: %v, %v", results, err)
	}
}

func TestOnlyATargetsPodsAreSpread(t *testing.T) {
	store, _ := snapshot(spread, nil)
	pod := func(owner string) *pb.Admission {
		return &pb.Admission{Namespace: "ws-settled", Pod: Raw([]byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","ownerReferences":[
			{"apiVersion":"apps.kruise.io/v1alpha1","kind":"CloneSet","controller":true,"name":"` + owner + `"}]},"spec":{}}`))}
	}
	config, pods := Config{Client: dialPlanner(t), Store: store, ReadOnly: true}, []*pb.Admission{pod("other"), pod("web")}
	if results := must(NewAdmitter(config).Spread(t.Context(), pods)); len(results[0].GetFindings()) > 0 || results[1].GetPatch() == nil {
		t.Errorf("got %v", results)
	}
	config.ReadOnly = false
	if results, err := NewAdmitter(config).Spread(t.Context(), pods); err == nil || results[0] == nil || results[1] != nil {
		t.Errorf("without its reservation: %v, %v", results, err)
	}
}
