package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"podplan/internal/testcluster"
)

func TestAWriteThatKeepsFailingIsBackedOffAndShown(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	for name, refusal := range map[string]*apierrors.StatusError{
		"NotFound": apierrors.NewNotFound(pods, "refused by \x1b[31mthe test"),
		"Conflict": apierrors.NewConflict(pods, "web", errors.New("refused by \x1b[31mthe test")),
	} {
		t.Run(name, func(t *testing.T) {
			var deletions atomic.Int32
			var isLifted atomic.Bool
			s := beginBehind(t, testcluster.Faults{Refuse: func(request *http.Request) *apierrors.StatusError {
				if request.Method != http.MethodDelete || !strings.Contains(request.URL.Path, "/pods/") || isLifted.Load() {
					return nil
				}
				deletions.Add(1)
				return refusal
			}})
			s.apply(cloneSet(1, "app:1", ""))
			s.awaitFields(cloneSets, "web", plannedReason, "Done")

			s.kubectl("scale", "cloneset/web", "--replicas=0")
			s.eventually(func() error { return differs("a deletion was tried", deletions.Load() > 0, true) })
			time.Sleep(4 * time.Second)
			// Three at once, and one more after each of 1 and 2 seconds.
			if count := deletions.Load(); count > 5 {
				t.Fatalf("%d deletions in 4 seconds", count)
			}
			s.eventually(func() error {
				return lacks("the Planned condition", s.fields(s.get(cloneSets, "web"), plannedCondition), "refused by")
			})
			s.eventually(func() error {
				return lacks("why", s.run(cliProgram, s.why("cloneset/web", cluster.Kubeconfig)...), "The controller reports:\n  Stuck: ")
			})
			shown := s.kubectl("get", "clonesets,events", "--output=json") + product.controller.Output()
			s.equal("terminal escapes shown", strings.Count(shown, ` \u001b`)+strings.Count(shown, "\x1b"), 0)

			isLifted.Store(true)
			s.awaitPods(census{})
			s.awaitFields(cloneSets, "web", plannedReason, "Done")
		})
	}
}

func TestNothingIsCreatedInATerminatingNamespace(t *testing.T) {
	var creations atomic.Int32
	s := beginBehind(t, testcluster.Faults{Refuse: func(request *http.Request) *apierrors.StatusError {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") {
			creations.Add(1)
		}
		return nil
	}})
	s.apply(cloneSet(2, "app:1", ""))
	s.awaitFields(cloneSets, "web", plannedReason, "Done")
	// The namespace's controller deletes all else only once the pods are gone.
	s.kubectl("patch", "pod", s.names("pods")[0], "--type=merge", `--patch={"metadata":{"finalizers":["example.com/hold"]}}`)
	held, before := s.names("pods")[0], creations.Load()
	defer s.kubectl("patch", "pod", held, "--type=merge", `--patch={"metadata":{"finalizers":null}}`)

	s.kubectl("delete", "namespace", s.namespace, "--wait=false")
	s.awaitPods(census{"app:1 terminating": 1})
	s.eventually(func() error {
		return lacks("the Planned condition", s.fields(s.get(cloneSets, "web"), plannedCondition), s.namespace+" is being deleted")
	})
	s.equal("creations", creations.Load()-before, 0)
}
