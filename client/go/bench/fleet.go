package main

import (
	"bytes"
	"embed"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

// These objects were recorded from a cluster that ran OpenKruise.
//
//go:embed objects
var files embed.FS

type object = map[string]any

type recording struct {
	// Objects start with the subject, if there is one.
	Objects                     []object
	Old, Updated, InFlight, Pod object
}

func recorded(name string) (r recording) {
	var content object
	text, err := files.ReadFile("objects/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(text, &content)
	}
	if err != nil {
		panic(fmt.Sprintf("the embedded %s: %v", name, err))
	}
	objects, _ := content["objects"].([]any)
	for _, entry := range objects {
		r.Objects = append(r.Objects, entry.(object))
	}
	r.Old, r.Updated, r.InFlight, r.Pod = at(content, "old"), at(content, "updated"), at(content, "inFlight"), at(content, "pod")
	return r
}

func at(content object, path ...string) object {
	for _, key := range path {
		content, _ = content[key].(object)
	}
	return content
}

// now is a little after the recordings.
var now = time.Date(2026, 12, 25, 10, 40, 0, 0, time.UTC)

type stage int

const (
	old stage = iota
	updated
	inFlight
)

// member is what sets one pod apart from the others of its stage.
type member struct {
	stage                     stage
	name, id, uid, node       string
	tier, zone, role          string
	created, patched, readied time.Time
}

const podsPerNode = 30

// members are 50% old, 45% updated and 5% in flight, shuffled, with ready times spread over a day.
func members(count int) []member {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]member, count)
	for i, rank := range random.Perm(count) {
		// The multiplier shares no factor with the modulus, so ids are unique and in no order.
		const fiveDigits = 36 * 36 * 36 * 36 * 36
		id := strconv.FormatInt(fiveDigits+int64(i)*15_485_863%fiveDigits, 36)[1:]
		m := member{
			name: "web-" + id, id: id, node: fmt.Sprint("node-", random.IntN(count/podsPerNode+1)),
			uid:  fmt.Sprintf("%08x-66e2-4f20-80d9-%012x", random.Uint32(), random.Uint64()>>16),
			tier: pick(random, "front", "back"), zone: pick(random, "a", "b", "c"),
			role:    pick(random, "leader", "follower", "follower", "follower", "follower"),
			readied: now.Add(-time.Duration(60+random.IntN(86_400)) * time.Second),
		}
		m.created, m.patched = m.readied.Add(-time.Hour), m.readied.Add(-10*time.Second)
		if rank >= count-count/20 {
			m.stage, m.patched = inFlight, m.readied.Add(time.Second)
		} else if rank >= count/2 {
			m.stage = updated
		}
		all[i] = m
	}
	return all
}

func pick(random *rand.Rand, choices ...string) string {
	return choices[random.IntN(len(choices))]
}

// fleet gives each pod in turn.
type fleet struct {
	templates [3]object
	pods      []variant
	version   int
	event     []byte
}

// variant turns its stage's template into one pod.
type variant struct {
	stage stage
	edits []edit
	// text is its JSON, once that was asked for.
	text []byte
}

type edit struct {
	in    object
	key   string
	value any
}

var anyTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)

func newFleet(r recording, count int, isLabelled bool) *fleet {
	f := &fleet{templates: [3]object{r.Old, r.Updated, r.InFlight}}
	// By name, as the API server lists them.
	for _, m := range slices.SortedFunc(slices.Values(members(count)), func(a, b member) int { return strings.Compare(a.name, b.name) }) {
		pod := f.templates[m.stage]
		meta, labels, annotations := at(pod, "metadata"), at(pod, "metadata", "labels"), at(pod, "metadata", "annotations")
		created, patched, readied := any(m.created.Format(time.RFC3339)), m.patched.Format(time.RFC3339), any(m.readied.Format(time.RFC3339))
		edits := []edit{
			{meta, "name", m.name}, {meta, "uid", m.uid}, {meta, "creationTimestamp", created},
			{labels, "apps.kruise.io/cloneset-instance-id", m.id}, {at(pod, "spec"), "nodeName", m.node},
		}
		if isLabelled {
			edits = append(edits, edit{labels, "tier", m.tier}, edit{labels, "zone", m.zone}, edit{labels, "role", m.role})
		}
		for key, value := range annotations {
			edits = append(edits, edit{annotations, key, anyTime.ReplaceAllLiteralString(value.(string), patched)})
		}
		for _, condition := range at(pod, "status")["conditions"].([]any) {
			edits = append(edits, edit{condition.(object), "lastTransitionTime", readied})
		}
		for _, status := range at(pod, "status")["containerStatuses"].([]any) {
			edits = append(edits, edit{at(status.(object), "state", "running"), "startedAt", readied})
		}
		f.pods = append(f.pods, variant{stage: m.stage, edits: edits})
	}
	f.vary()
	return f
}

// firstVersion has as many digits as all later ones.
const firstVersion = 100_000_000

// next returns a new version of a pod as a watch has just read it, which is valid until the next call. Making it anew
// each time would keep the garbage collector busy during the calls that are timed.
func (f *fleet) next(index int) (_ []byte, err error) {
	pod, blank := &f.pods[index], []byte(strconv.Itoa(firstVersion))
	if pod.text == nil {
		for _, edit := range pod.edits {
			edit.in[edit.key] = edit.value
		}
		at(f.templates[pod.stage], "metadata")["resourceVersion"] = string(blank)
		pod.text, err = json.Marshal(f.templates[pod.stage])
	}
	f.version, f.event = f.version+1, append(f.event[:0], pod.text...)
	if _, version, found := bytes.Cut(f.event, []byte(`"resourceVersion":"`)); found {
		strconv.AppendInt(version[:0], int64(firstVersion+f.version), 10)
	}
	return f.event, err
}

// vary gives each pod annotations of its own, as a network plugin does, and a count of restarts.
func (f *fleet) vary() {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range f.pods {
		pod := f.templates[f.pods[i].stage]
		annotations, status := at(pod, "metadata", "annotations"), at(pod, "status")["containerStatuses"].([]any)[0].(object)
		f.pods[i].edits = append(f.pods[i].edits,
			edit{annotations, "cni.example.com/podIP", fmt.Sprintf("10.%d.%d.%d/32", i>>16, i>>8&255, i&255)},
			edit{annotations, "cni.example.com/sandbox", fmt.Sprintf("%032x%032x", random.Uint64(), random.Uint64())},
			edit{status, "restartCount", int64(random.ExpFloat64() * 3)})
	}
}
