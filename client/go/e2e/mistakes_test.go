package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const cloneSetAPI = "apps.kruise.io/v1alpha1"

// typos has a manifest for each misspelt field.
var typos = map[string]string{
	"volumess":       logSidecarSet("log:2") + "  volumess: []\n",
	"maxUnavaliable": cloneSet(6, "app:2", "maxUnavaliable: 1"),
	"resorces":       strings.Replace(cloneSet(6, "app:2", ""), "name: app,", "name: app, resorces: {},", 1),
}

func TestMistakesAreRefusedWhenTheyAreApplied(t *testing.T) {
	s := beginWithTwo(t, mode{})
	for field, manifest := range typos {
		s.refused(s.tryApply(nil, manifest), field)
		s.refused(s.tryApply([]string{"--server-side"}, manifest), field)
	}
	s.refused(s.tryApply(nil, cloneSet(6, "app:1", "maxSurge: three")), "denied", "spec.updateStrategy.maxSurge")

	spread := workloadSpread(cloneSetAPI, "CloneSet", 1, 1)
	s.apply(cloneSet(0, "app:1", ""), spread)
	s.refused(s.tryApply(nil, strings.ReplaceAll(cloneSet(0, "app:1", ""), "app: web", "app: shop")), "spec.selector", "cannot be changed")
	s.refused(s.tryApply(nil, workloadSpread("apps/v1", "Deployment", 1, 1)), "spec.targetRef", "cannot be changed")
	s.refused(s.tryApply(nil, strings.Replace(spread, "name: zones", "name: second", 1)), "denied", "zones")
	// The first of these is stored just before the second arrives.
	s.refused(s.tryApply(nil, logSidecarSet("log:1"), strings.Replace(logSidecarSet("log:1"), "{name: log}", "{name: second}", 1)),
		"SidecarSet second", "a container log")

	routed := strings.Replace(stepped(cloneSetAPI, "CloneSet"), "canary: {", "canary: {trafficRoutings: [{service: web, gateway: {httpRouteName: web}}], ", 1)
	s.refused(s.tryApply([]string{"--warnings-as-errors"}, routed), "Warning", "set routes.gateway to true")
	s.get(rollouts, "web")
}

func TestKubectlExplainsEveryField(t *testing.T) {
	s := beginWithTwo(t, mode{})
	for field, part := range map[string]string{
		"cloneset.spec.updateStrategy.rollingUpdate":       "maxUnavailable",
		"cloneset.spec.template.spec.containers.resources": "limits",
		"sidecarset.spec.containers":                       "podInjectPolicy",
		"rollout.spec.strategy.canary.steps":               "replicas",
		"workloadspread.spec.scheduleStrategy.adaptive":    "rescheduleCriticalSeconds",
	} {
		s.eventually(func() error {
			text, _ := cluster.Kubectl("", "explain", field)
			return lacks(field, text, part)
		})
	}
}

func TestDefaultsAreWrittenAtAdmissionAndOwnedByNobody(t *testing.T) {
	s := beginWithTwo(t, mode{})
	// Nothing is stored, so nothing but admission can have written these.
	stored := func(manifest, template string) string {
		output, err := cluster.Kubectl(manifest, "create", "-n", s.namespace, "--dry-run=server", "-f", "-", "-o", "jsonpath="+template)
		s.must(err)
		return output
	}
	set := cloneSet(1, "app:1", "")
	s.equal("a CloneSet", stored(set, "{.spec.updateStrategy.partition} {.spec.template.spec.dnsPolicy}"), "0 ClusterFirst")
	s.equal("owners of defaults", strings.Contains(stored(set, "{.metadata.managedFields}"), "dnsPolicy"), false)
	s.equal("a SidecarSet's hash", len(stored(logSidecarSet("log:1"), `{.metadata.annotations.kruise\.io/sidecarset-hash}`)), 64)

	s.whileYielding(func() {
		s.apply(stepped(cloneSetAPI, "CloneSet"))
		s.equal("a Rollout that nothing has planned for", s.fields(s.get(rollouts, "web"), "{.status.canaryStatus}"), "{}")
	})
	s.apply(set)
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
	s.must(lacks("a Rollout at rest", s.fields(s.get(rollouts, "web"), "{.status}"), `"canaryStatus":{`))
}

func TestAWrongOptionNeverTurnsReady(t *testing.T) {
	s := beginWithTwo(t, mode{})
	wrong := &replica{name: "wrong"}
	s.must(wrong.start("--option=count-terminatng=true"))
	s.Cleanup(wrong.Kill)
	s.eventually(func() error {
		s.equal("it is ready", wrong.isReady() == nil, false)
		return differs("it runs", wrong.Running(), false)
	})
	s.must(lacks("its log", wrong.Output(), "did you mean"))
	s.equal("it stood for election", strings.Contains(wrong.Output(), "leader lease"), false)
}

// OpenKruise's definitions keep unknown fields in templates. These keep them everywhere.
func TestUnderOthersDefinitionsMistakesAreRefusedOrHarmOnlyTheirUpdate(t *testing.T) {
	s := beginWithoutProduct(t)
	manifests, err := definitionsIn(filepath.Join(released, "crds"))
	s.must(err)
	s.redefine(strings.ReplaceAll(manifests, "[podplan]", "[all]"), "v1alpha1")
	s.must(product.ensure(mode{}))
	s.startStandby()
	for field, manifest := range typos {
		s.refused(s.tryApply(nil, manifest), "denied", field, "did you mean")
	}

	s.apply(logSidecarSet("log:1"), cloneSet(6, "app:1", ""))
	s.awaitPods(census{"log:1+app:1": 6})
	s.awaitObserved(sidecarSets, "log")
	for round, field := range []string{"maxUnavaliable", "resorces"} {
		s.whileYielding(func() { s.apply(typos["volumess"], typos[field]) })
		s.awaitFields(sidecarSets, "log", plannedReason, "Invalid")
		for _, name := range s.names("pods")[:2] {
			s.must(cluster.Client.CoreV1().Pods(s.namespace).Delete(s.Context(), name, *metav1.NewDeleteOptions(0)))
		}
		s.eventually(func() error { return differs("pods created", len(s.pods.created()), 8+2*round) })
		s.awaitPods(census{"log:1+app:1": 6})
		s.awaitFields(cloneSets, "web", "{.status.readyReplicas} "+plannedReason+" "+conditionStatus("Stalled"), "6 Invalid True")
		s.must(lacks("the condition", s.fields(s.get(cloneSets, "web"), plannedCondition), field))
	}
	s.equal("changes to the definitions", s.kubectl("get", "crd", "-o", "jsonpath={.items[*].metadata.generation}"), "1 1 1 1")
}

func conditionStatus(kind string) string {
	return fmt.Sprintf(`{.status.conditions[?(@.type==%q)].status}`, kind)
}
