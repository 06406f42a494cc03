package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// preview is what `podplan diff` prints with -o json.
type preview struct {
	Outcome string
	Objects []struct {
		Action  string
		Reaches []string
	}
	Workloads []struct {
		Name                       string
		LowestAvailable, PodsAdded int
		ClaimsDeleted              []string
		Approvals                  []int
		Pods                       []struct {
			Fate         string
			Pods, Fields []string
		}
	}
}

func (s *scenario) preview(status int, manifests ...string) (answer preview) {
	s.Helper()
	got, output, _ := s.podplan(strings.Join(manifests, "\n---\n"), "diff -f - -o json")
	s.equal("the exit status of diff", got, status)
	s.must(json.Unmarshal([]byte(output), &answer))
	return answer
}

func (s *scenario) claims() []string {
	return strings.Fields(s.kubectl("get", "pvc", "-o", `go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`))
}

// applyAsPreviewed applies the manifests, gives the approvals that diff names, and compares the fate of every pod and claim.
func (s *scenario) applyAsPreviewed(subject string, end census, manifests ...string) preview {
	s.Helper()
	before, claims, answer := s.pods.current(), s.claims(), s.preview(0, manifests...)
	foretold, lowest := map[string]string{}, 0
	for _, workload := range answer.Workloads {
		lowest += workload.LowestAvailable
		claims = slices.DeleteFunc(claims, func(claim string) bool { return slices.Contains(workload.ClaimsDeleted, claim) })
		for _, group := range workload.Pods {
			for _, pod := range group.Pods {
				foretold[pod] = strings.Replace(group.Fate, "deleted", "recreated", 1)
			}
		}
	}
	s.pods.enforce(floor(lowest))
	s.apply(manifests...)
	for _, step := range answer.Workloads[0].Approvals {
		s.expect(0, "status --timeout 80s "+subject, "awaits approval")
		s.approveStep(subject, fmt.Sprint("--step ", step))
	}
	s.expect(0, "status --timeout 80s "+subject)
	s.awaitPods(end)
	s.pods.enforce()

	seen, after := map[string]string{}, s.pods.current()
	for _, pod := range before {
		switch at := slices.IndexFunc(after, func(other *corev1.Pod) bool { return other.UID == pod.UID }); {
		case at < 0:
			seen[pod.Name] = "recreated"
		case images(after[at]) != images(pod):
			seen[pod.Name] = "restarted-in-place"
		default:
			seen[pod.Name] = "untouched"
		}
	}
	s.equal("the pods' fates", seen, foretold)
	s.eventually(func() error { return differs("the claims that are left", s.claims(), claims) })
	return answer
}

func TestWhatDiffPredictsForACloneSetHappens(t *testing.T) {
	s := begin(t)
	set := func(replicas int, image, strategy string) string {
		return cloneSet(replicas, image, "type: InPlaceIfPossible, maxUnavailable: 2, "+strategy)
	}
	s.apply(logSidecarSet("log:1"))
	s.awaitObserved(sidecarSets, "log")
	s.apply(set(4, "app:1", ""))
	s.awaitPods(census{"log:1+app:1": 4})
	s.expect(0, "status cloneset/web --timeout 80s")
	s.equal("the same manifest", s.preview(0, set(4, "app:1", "")).Objects[0].Action, "unchanged")

	answer := s.applyAsPreviewed("cloneset/web", census{"log:1+app:1": 1, "log:1+app:2": 3}, set(4, "app:2", "partition: 1"))
	s.equal("the fields", answer.Workloads[0].Pods[0].Fields, []string{"spec.containers[app].image: app:1 -> app:2"})
	variable := strings.Replace(set(4, "app:2", ""), "image:", "env: [{name: A, value: b}], image:", 1)
	s.applyAsPreviewed("cloneset/web", census{"log:1+app:2": 4}, variable)
	answer = s.applyAsPreviewed("sidecarset/log", census{"log:2+app:2": 4}, logSidecarSet("log:2"))
	s.equal("what the sidecar reaches", answer.Objects[0].Reaches, []string{"CloneSet " + s.namespace + "/web"})

	nowhere := strings.Replace(variable, "containers:", "nodeSelector: {pool: none}\n      containers:", 1)
	s.equal("pods that fit nowhere", s.preview(4, nowhere).Outcome, "stalled")
	_, page, _ := s.podplan(nowhere, "diff -f - -o markdown")
	s.must(lacks("the page", page, "| `CloneSet "+s.namespace+"/web` |"))
}

func TestWhatDiffPredictsForClaimsAndStepsHappens(t *testing.T) {
	s := begin(t)
	const claim = "  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\n"
	// Nothing binds claims here, so the pods pass the scheduler by.
	set := func(replicas int) string {
		return strings.Replace(cloneSet(replicas, "app:1", ""), "containers:", "nodeName: a-1\n      containers:", 1) + claim
	}
	s.apply(set(3))
	s.expect(0, "status cloneset/web --timeout 80s")
	s.awaitPods(census{"app:1": 3})
	s.equal("claims deleted", len(s.applyAsPreviewed("cloneset/web", census{"app:1": 1}, set(1)).Workloads[0].ClaimsDeleted), 2)
	s.kubectl("delete", "cloneset/web")
	s.awaitPods(census{})
	s.awaitClaims("")

	s.must(s.helmUpgrade("", deployment("app:1"), stepped("apps/v1", "Deployment")))
	s.awaitPods(census{"app:1": 5})
	s.expect(0, "status deploy/web --timeout 80s")
	s.equal("the same manifest", s.preview(0, deployment("app:1")).Objects[0].Action, "unchanged")
	answer := s.applyAsPreviewed("deploy/web", census{"app:2": 5}, deployment("app:2"))
	s.equal("approvals, lowest availability", []any{answer.Workloads[0].Approvals, answer.Workloads[0].LowestAvailable}, []any{[]int{1}, 5})
}
