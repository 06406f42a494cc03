package sdk

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"podplan/internal/testplanner"
	pb "podplan/podplanv1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) (content map[string]any) {
	must(0, utiljson.Unmarshal([]byte(text), &content))
	return content
}

func dialPlanner(t *testing.T) *Client {
	client := must(Dial(testplanner.OnSocket(t)))
	t.Cleanup(func() { client.Close() })
	return client
}

// snapshot reads a List, with a JSON Patch applied to each object of the kinds in edits.
func snapshot(path string, edits map[string]string) (store *Store, whole []*pb.Json) {
	store = NewMemoryStore()
	for _, item := range listAt(parse(string(must(os.ReadFile(path)))), "items") {
		text := must(json.Marshal(item))
		if edit := edits[textAt(item.(map[string]any), "kind")]; edit != "" {
			text = must(must(jsonpatch.DecodePatch([]byte("[" + edit + "]"))).Apply(text))
		}
		whole = append(whole, Raw(text))
		must(0, store.Put(parse(string(text))))
	}
	return store, whole
}

func set(path, value string) string {
	return `{"op":"add","path":"` + path + `","value":` + value + `}`
}

const (
	midUpdate = "../../../examples/snapshots/cloneset-mid-update.json"
	claims    = "testdata/cloneset-volume-claims.json"
	sidecars  = "testdata/sidecarset-paused-mid-upgrade.json"
	spread    = "testdata/workloadspread-settled.json"
)

func TestTrimmedAndWholeObjectsGiveTheSamePlan(t *testing.T) {
	client := dialPlanner(t)
	image := set("/spec/template/spec/containers/0/image", `"web:9"`)
	inPlace := set("/spec/updateStrategy", `{"type":"InPlaceIfPossible","maxUnavailable":"100%"}`)
	resize := set("/metadata/annotations", `{"podplan/in-place-resize":"true"}`) + "," + inPlace + "," +
		set("/spec/template/spec/containers/0/resources/requests/cpu", `"200m"`)
	pending := set("/spec/nodeName", `""`) + "," + set("/status", `{"phase":"Pending","conditions":[
		{"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"0/4 nodes \"fit\"\n≠"}]}`)
	crashing := set("/status/conditions", `[{"type":"Initialized","status":"True"},{"type":"Ready","status":"False","reason":"ContainersNotReady"}]`) + "," +
		set("/status/containerStatuses/0", `{"name":"web","restartCount":7,"state":{"waiting":{"reason":"CrashLoopBackOff"}}}`)
	type edits = map[string]string
	for _, c := range []struct {
		name, path string
		kind       schema.GroupVersionKind
		edits      edits
		// shows is text that only a plan which does the work has.
		shows string
	}{
		{"mid-update", midUpdate, CloneSet, nil, "VERDICT_"},
		{"in place", claims, CloneSet, edits{"CloneSet": image + "," + inPlace}, "UPDATE_IN_PLACE"},
		{"in place again", midUpdate, CloneSet, edits{"CloneSet": image + "," + inPlace}, "UPDATE_IN_PLACE"},
		{"resize", claims, CloneSet, edits{"CloneSet": resize}, `"resize"`},
		{"recreate", claims, CloneSet, edits{"CloneSet": image + "," + set("/spec/updateStrategy", "{}")}, "VERB_DELETE"},
		{"scale out", claims, CloneSet, edits{"CloneSet": set("/spec/replicas", "5")}, "persistentvolumeclaims"},
		{"scale in", claims, CloneSet, edits{"CloneSet": set("/spec/replicas", "1")}, "SCALE_IN"},
		{"release", claims, CloneSet, edits{"Pod": set("/metadata/labels/app", `"other"`)}, "RELEASED"},
		{"unschedulable", claims, CloneSet, edits{"Pod": pending}, "0/4 nodes"},
		{"crashing", claims, CloneSet, edits{"Pod": crashing}, "CrashLoopBackOff"},
		{"sidecar", sidecars, SidecarSet, edits{"SidecarSet": set("/spec/updateStrategy/paused", "false")}, "log-agent:2.1"},
		{"hot", "testdata/sidecarset-hot-settled.json", SidecarSet, edits{"SidecarSet": set("/spec/containers/0/image", `"mesh:9"`)}, "/image"},
		{"costs", spread, WorkloadSpread, edits{"WorkloadSpread": set("/spec/subsets/0/maxReplicas", "1")}, "DELETION_COST"},
	} {
		t.Run(c.name, func(t *testing.T) {
			store, whole := snapshot(c.path, c.edits)
			report := reconcileOnce(t, c.kind, Config{Client: client, Store: store, ReadOnly: true})
			if report.Err != nil {
				t.Fatal(report.Err)
			}
			untrimmed := proto.Clone(report.Request.Message)
			form := untrimmed.(interface{ GetObjects() *pb.Objects }).GetObjects()
			form.Items, form.Listed = whole, []*pb.Listing{{Kind: "*"}}
			want := must(client.Plan(t.Context(), &Request{Message: untrimmed}))
			if !proto.Equal(report.Plan, want) {
				t.Errorf("trimmed:\n%v\nwhole:\n%v", report.Plan, want)
			}
			if want.Reads = nil; !strings.Contains(want.String(), c.shows) {
				t.Errorf("the plan lacks %s: %v", c.shows, want)
			}
		})
	}
}

func reconcileOnce(t *testing.T, kind schema.GroupVersionKind, config Config) (report Report) {
	subject := must(config.Store.List(t.Context(), ListingOf(kind, "", "")))[0]
	config.Observe = func(_ context.Context, observed Report) { report = observed }
	_, _ = NewDriver(kind, config).Reconcile(t.Context(), requestFor(subject))
	return report
}

func TestAPodIsTrimmedAndKeepsItsPositions(t *testing.T) {
	pod := must(Encode(parse(`{"kind":"Pod","apiVersion":"v1",
		"metadata":{"name":"a","managedFields":[{}],"annotations":{"` + lastApplied + `":"secret"}},
		"spec":{"containers":[{"name":"c","env":[{"name":"KEY","value":"secret"}],"resources":{"limits":{"cpu":"1"}}}]},
		"status":{"conditions":[{"type":"Initialized","status":"True","reason":"r"},{"type":"Ready","status":"False","message":"m"}]}}`)))
	want := `{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"name":"a"},` +
		`"spec":{"containers":[{"env":[{}],"name":"c","resources":{"limits":{"cpu":"1"}}}]},` +
		`"status":{"conditions":[{"status":"True","type":"Initialized"},{"message":"m","status":"False","type":"Ready"}]}}`
	if !jsonpatch.Equal(pod.JSON(), []byte(want)) || !strings.HasPrefix(string(pod.JSON()), `{"apiVersion":"v1","kind":"Pod",`) {
		t.Errorf("got %s", pod.JSON())
	}
}

// resizing is a pod with all that tells how far a restart or a resize has come.
const resizing = `{"apiVersion":"v1","kind":"Pod",
	"metadata":{"name":"a","namespace":"shop","annotations":{"apps.kruise.io/inplace-update-state":"updateResources"}},
	"spec":{"containers":[{"name":"c","resources":{"limits":{"cpu":"2"}}}],"resources":{"limits":{"cpu":"3"}}},
	"status":{"resize":"Infeasible",
		"conditions":[{"type":"PodResizePending","status":"True","reason":"Infeasible"},{"type":"PodResizeInProgress","status":"True","reason":"Error"}],
		"containerStatuses":[{"name":"c","image":"c:1","imageID":"sha256:c","containerID":"containerd://c","ready":true,"restartCount":1,
			"state":{"running":{"startedAt":"2026-01-01T00:00:00Z"}},"resources":{"limits":{"cpu":"1"}}}],
		"initContainerStatuses":[{"name":"i","image":"i:1","imageID":"sha256:i","containerID":"containerd://i","restartCount":4,
			"state":{"waiting":{"reason":"CrashLoopBackOff"}},"resources":{"limits":{"cpu":"4"}}}]}}`

func TestWhatTellsOfARestartOrAResizeIsKept(t *testing.T) {
	if trimmed := must(Encode(parse(resizing))).JSON(); !jsonpatch.Equal(trimmed, []byte(resizing)) {
		t.Errorf("got %s", trimmed)
	}
}

func TestARestartOrAResizeWakesThePodsReaders(t *testing.T) {
	store, wakes := NewMemoryStore(), 0
	defer must(store.Subscribe([]*pb.Listing{ListingOf(podKind, "shop", "")}, func(*Object) { wakes++ }))()
	for _, edit := range [][2]string{
		{"containerd://c", "containerd://d"}, {"containerd://i", "containerd://j"}, {`"restartCount":1`, `"restartCount":2`},
		{`"reason":"Infeasible"`, `"reason":"Deferred"`}, {`"resize":"Infeasible"`, `"resize":"Deferred"`},
		{`"cpu":"1"`, `"cpu":"2"`}, {`"cpu":"3"`, `"cpu":"5"`}, {"CrashLoopBackOff", "ErrImagePull"},
	} {
		must(0, store.Put(parse(resizing)))
		wakes = 0
		if must(0, store.Put(parse(strings.Replace(resizing, edit[0], edit[1], 1)))); wakes != 1 {
			t.Errorf("%s woke %d", edit[1], wakes)
		}
	}
}

func TestFactsAreEncodedOncePerVersion(t *testing.T) {
	var cache FactsCache
	var described []string
	created := timestamppb.New(time.Unix(1000, 0))
	send := func(pods ...string) (names []string) {
		described = nil
		encoded := must(CachedFacts(&cache, pods, func(pod string) (string, string) { return pod[:1], pod[1:] },
			func(pod string) (*pb.PodFacts, error) {
				described = append(described, pod)
				return &pb.PodFacts{Name: pod, CreatedAt: created}, nil
			}))
		message := &pb.PlanSpreadRequest{Form: &pb.PlanSpreadRequest_Facts{Facts: &pb.SpreadFacts{UpdateRevision: "r"}}}
		facts := must((&Request{Message: message, Pods: encoded}).Whole()).(*pb.PlanSpreadRequest).GetFacts()
		for _, pod := range facts.GetPods() {
			names = append(names, pod.GetName())
		}
		return append(names, facts.GetUpdateRevision())
	}
	send("a1", "b1", "c1")
	for _, pods := range [][]string{{"a1", "b2", "c1"}, {"a1", "c1"}, {"e1", "a1", "a1", "c1", "f1"}, {}, {"a1", "b1", "c1"}} {
		if sent := send(pods...); !slices.Equal(sent[:len(sent)-1], pods) {
			t.Errorf("sent %v for %v", sent, pods)
		}
	}
	if sent := send("c1", "d1", "a2"); !slices.Equal(sent, []string{"c1", "d1", "a2", "r"}) || !slices.Equal(described, []string{"d1", "a2"}) {
		t.Errorf("sent %v, described %v", sent, described)
	}
}
