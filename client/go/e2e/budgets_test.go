package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const bySelector = "selector: {matchLabels: {app: web}}"

func budget(name, scope string, maxUnavailable int) string {
	return fmt.Sprintf("apiVersion: policy.kruise.io/v1alpha1\nkind: PodUnavailableBudget\nmetadata: {name: %s}\nspec: {%s, maxUnavailable: %d}",
		name, scope, maxUnavailable)
}

func (s *scenario) evict(pod string) error {
	return cluster.Client.CoreV1().Pods(s.namespace).EvictV1(s.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: s.namespace}})
}

func TestFiftyEvictionsAtOnceSpendABudgetOnlyOnce(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(cloneSet(50, "app:1", ""))
	s.awaitPods(census{"app:1": 50})
	cluster.Kubelet.Ration(s.namespace, 0)
	defer cluster.Kubelet.Release(s.namespace)
	s.pods.enforce(floor(45))
	pods := s.pods.current()
	s.apply(budget("web", bySelector, 5))

	var group sync.WaitGroup
	answers := make([]string, len(pods))
	for position, pod := range pods {
		group.Go(func() {
			err := s.evict(pod.Name)
			if answers[position] = errorText(err); apierrors.IsTooManyRequests(err) && strings.Contains(err.Error(), "allows no disruption") {
				answers[position] = "429"
			}
		})
	}
	group.Wait()
	counts := census{}
	for _, answer := range answers {
		counts[answer]++
	}
	s.equal("answers", counts, census{"no error": 5, "429": 45})
	s.awaitFields(budgets, "web", "{.status.currentAvailable} {.status.unavailableAllowed}", "45 0")
	cluster.Kubelet.Release(s.namespace)
	s.awaitFields(budgets, "web", "{.status.currentAvailable} {.status.unavailableAllowed}", "50 5")
}

func TestADrainWaitsForABudget(t *testing.T) {
	s := begin(t)
	s.kubectl("cordon", "a-2", "b-1", "b-2")
	defer s.kubectl("uncordon", "a-1", "a-2", "b-1", "b-2")
	s.apply(strings.Replace(deployment("app:1"), "replicas: 5", "replicas: 3", 1), budget("web", "targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}", 2))
	s.awaitPods(census{"app:1": 3})
	s.awaitFields(budgets, "web", "{.status.unavailableAllowed}", "2")
	s.pods.enforce(floor(1))
	drain := []string{"drain", "a-1", "--pod-selector=app=web", "--force", "--ignore-daemonsets"}

	// With every node cordoned, no pod can take the place of those that go.
	_, err := cluster.Kubectl("", append(drain, "--timeout=3s")...)
	s.refused(err, "will retry", "allows no disruption")
	s.kubectl("uncordon", "b-1")
	s.kubectl(drain...)
	s.awaitPods(census{"app:1": 3})
	s.equal("pods by node", s.pods.count(node), census{"b-1": 3})
}

func TestABudgetGuardsOnlyItsOwnPodsAndPacesUpdates(t *testing.T) {
	const strategy = "type: InPlaceIfPossible, maxUnavailable: 100%"
	s := begin(t)
	s.apply(cloneSet(3, "app:1", strategy), strings.ReplaceAll(cloneSet(3, "db:1", ""), "web", "db"), budget("first", bySelector, 0))
	s.awaitPods(census{"app:1": 3, "db:1": 3})
	named := func(app string) []string {
		return strings.Fields(s.kubectl("get", "pods", "-l", "app="+app, "-o", "jsonpath={.items[*].metadata.name}"))
	}
	try := func(arguments ...string) error {
		_, err := cluster.Kubectl("", append(arguments, "-n", s.namespace)...)
		return err
	}
	web, db := named("web"), named("db")
	s.kubectl("delete", "pub/first")
	s.apply(budget("second", bySelector, 0))
	s.refused(try("delete", "pod", web[0]), "second allows no disruption")
	s.refused(try("set", "image", "pod/"+web[0], "app=app:9"), "second allows no disruption")
	s.must(try("label", "pod", web[0], "note=kept"))

	s.pods.enforce(floor(5))
	s.apply(budget("second", bySelector, 1), cloneSet(3, "app:2", strategy))
	s.awaitPods(census{"app:2": 3, "db:1": 3})
	s.equal("pods created", len(s.pods.created()), 6)

	s.pods.enforce()
	s.eventually(func() error {
		return lacks("the rules", s.kubectl("get", "mutatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks[*].matchConditions}"), "web-")
	})
	s.must(product.stopControllers())
	s.refused(try("delete", "pod", web[0]), "failed calling webhook")
	s.refused(s.evict(web[0]), "failed calling webhook")
	s.must(try("delete", "pod", db[0], "--wait=false"))
	s.must(s.evict(db[1]))
	s.must(product.ensure(mode{}))
}

func TestABudgetOfAUnitedDeploymentRefusesNoOtherPodInAnOutage(t *testing.T) {
	s := begin(t)
	s.apply(united("cloneSetTemplate", "app:1", "2"), strings.ReplaceAll(cloneSet(1, "db:1", ""), "web", "db"),
		budget("web", "targetRef: {apiVersion: apps.kruise.io/v1alpha1, kind: UnitedDeployment, name: web}", 1))
	s.awaitPods(census{"app:1": 4, "db:1": 1})
	s.awaitFields(budgets, "web", "{.status.currentAvailable}", "4")
	s.awaitFields(uniteds, "web", plannedReason, "Done")
	s.eventually(func() error {
		return lacks("the rules", s.kubectl("get", "mutatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks[*].matchConditions}"), "oldObject.metadata.?labels[?")
	})
	s.must(product.stopControllers())
	_, err := cluster.Kubectl("", "delete", "pod", "-n", s.namespace, "-l", "app=web", "--dry-run=server")
	s.refused(err, "failed calling webhook")
	s.kubectl("delete", "pod", "-l", "app=db", "--dry-run=server")
	s.equal("the verdict", s.explain(s.why("ud/web", cluster.Kubeconfig)...).Verdict, "done")
	s.must(product.ensure(mode{}))
}
