package sdk

import (
	"slices"
	"testing"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
)

func TestThePlannersTableReplacesTheGeneratedCopy(t *testing.T) {
	live := dialPlanner(t).Kinds(t.Context())
	if live.plannerVersion == "" || !slices.EqualFunc(live.all, generatedKinds.all, func(a, b *pb.Kind) bool { return proto.Equal(a, b) }) {
		t.Errorf("the table of version %q differs from the copy", live.plannerVersion)
	}
}

func TestTheGeneratedCopyServesWhileThePlannerIsDown(t *testing.T) {
	client := must(Dial("unix://" + t.TempDir() + "/none"))
	defer client.Close()
	got := client.Kinds(t.Context()).Subjects()
	for _, kind := range []schema.GroupVersionKind{CloneSet, SidecarSet, WorkloadSpread, Rollout} {
		if !slices.Contains(got, kind) {
			t.Errorf("no %v in %v", kind, got)
		}
	}
	if slices.ContainsFunc(got, func(kind schema.GroupVersionKind) bool { return kind.Group == "apps" }) {
		t.Errorf("Kubernetes' own workloads are among %v", got)
	}
}

func TestAKindThatOnlyThePlannerKnowsGetsItsRightsFromTheTable(t *testing.T) {
	claim := &pb.KindRef{Kind: "PersistentVolumeClaim"}
	kinds := newKinds(append(slices.Clone(generatedKinds.all), &pb.Kind{
		Group: "apps.kruise.io", Kind: "DaemonSet", Versions: []string{"v1"}, Rpc: pb.PlanningRpc_PLANNING_RPC_UPDATE,
		Rights: []*pb.Right{
			{Kind: claim, Relation: pb.Relation_RELATION_OWNED, Verbs: []pb.Verb{pb.Verb_VERB_DELETE}},
			{Kind: claim, Relation: pb.Relation(99), Verbs: []pb.Verb{pb.Verb_VERB_DELETE}},
		},
	}), "9")
	object := func(apiVersion, kind, owner string) *Object {
		return must(Encode(parse(`{"apiVersion":"` + apiVersion + `","kind":"` + kind +
			`","metadata":{"name":"a","namespace":"shop","uid":"` + kind + `","ownerReferences":[{"uid":"` + owner + `"}]}}`)))
	}
	deletion := []*pb.Operation{{
		Verb: pb.Verb_VERB_DELETE, ApiVersion: "v1", Kind: claim.Kind, Resource: "persistentvolumeclaims", Namespace: "shop", Name: "a",
	}}
	for _, c := range []struct {
		subjectVersion, owner string
		isAllowed             bool
	}{{"apps.kruise.io/v1", "DaemonSet", true}, {"apps.kruise.io/v1", "other", false}, {"apps/v1", "DaemonSet", false}} {
		scope := kinds.ScopeOf(object(c.subjectVersion, "DaemonSet", ""), []*Object{object("v1", claim.Kind, c.owner)}, nil)
		if err := CheckScope(deletion, scope); (err == nil) != c.isAllowed {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestAFieldThatAPlanNeedsIsKeptFromThenOn(t *testing.T) {
	pod := (`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","resourceVersion":"1"},"spec":{"hostname":"h"}}`)
	c := newCollection(collectionKey{kind: podKind.GroupKind()})
	list := func() { must(0, c.put(must(c.read(jx.DecodeStr(pod), "v1")))) }
	list()
	c.relist = func() { go list() }
	must(0, c.widen(t.Context(), []string{"spec.hostname"}))

	message := &pb.PlanUpdateRequest{Form: &pb.PlanUpdateRequest_Objects{Objects: &pb.Objects{}}}
	sent := must((&Request{Message: message, Objects: c.objects.all}).Whole()).(*pb.PlanUpdateRequest).GetObjects()
	if textAt(mapAt(parse(string(sent.GetItems()[0].GetRaw())), "spec"), "hostname") != "h" ||
		len(sent.GetTrimmed()) != 1 || !slices.Contains(sent.GetTrimmed()[0].GetKept(), "spec.hostname") {
		t.Errorf("sent %v", sent)
	}
}
