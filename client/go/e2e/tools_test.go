package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// chartOf returns the folder of a chart of these manifests.
func (s *scenario) chartOf(manifests ...string) string {
	s.Helper()
	folder := s.TempDir()
	s.must(errors.Join(
		os.Mkdir(filepath.Join(folder, "templates"), 0o700),
		os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600),
		os.WriteFile(filepath.Join(folder, "templates/all.yaml"), []byte(strings.Join(manifests, "\n---\n")), 0o600),
	))
	return folder
}

// helmUpgrade installs or upgrades the release "shop" with such a chart.
func (s *scenario) helmUpgrade(flags string, manifests ...string) error {
	s.Helper()
	_, err := cluster.Helm(append([]string{"upgrade", "--install", "shop", s.chartOf(manifests...), "-n", s.namespace}, strings.Fields(flags)...)...)
	return err
}

type heldKind struct {
	apiVersion string
	manifest   func(image string) string
}

var heldKinds = map[string]heldKind{
	"Deployment": {"apps/v1", deployment},
	"CloneSet":   {cloneSetAPI, func(image string) string { return cloneSet(5, image, "partition: 0, maxSurge: 2, maxUnavailable: 0") }},
}

// tools apply a workload and its Rollout.
var tools = map[string]func(s *scenario, manifests ...string) error{
	"helm": func(s *scenario, manifests ...string) error { return s.helmUpgrade("", manifests...) },
	"server-side": func(s *scenario, manifests ...string) error {
		return s.tryApply([]string{"--server-side"}, manifests...)
	},
}

func TestApplyingAgainNeitherConflictsNorLiftsAHold(t *testing.T) {
	for kind, workload := range heldKinds {
		for tool, apply := range tools {
			t.Run(kind+","+tool, func(t *testing.T) {
				s := beginWithTwo(t, mode{})
				release := func(image string) { s.must(apply(s, workload.manifest(image), stepped(workload.apiVersion, kind))) }
				release("app:1")
				s.awaitPods(census{"app:1": 5})
				s.pods.enforce(floor(5), ceilingOn("app:2", 1))
				release("app:2")
				s.awaitStep(1)
				release("app:2")
				s.awaitPods(census{"app:1": 4, "app:2": 1})
				s.pods.enforce(floor(5), ceilingOn("app:3-missing", 1))
				s.approve()
				s.awaitPods(census{"app:2": 5})
				s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")

				release("app:3-missing")
				s.awaitPods(census{"app:2": 5, "app:3-missing down": 1})
				release("app:3-missing")
				owned := s.kubectl("get", kind+"/web", "-o", `jsonpath={.metadata.managedFields[?(@.manager=="podplan")].fieldsV1}`)
				s.equal("podplan owns a spec in "+owned, strings.Contains(owned, `"f:spec"`), false)
				if tool == "helm" {
					_, err := cluster.Helm("rollback", "shop", "3", "-n", s.namespace)
					s.must(err)
				} else {
					release("app:2")
				}
				s.awaitPods(census{"app:2": 5})
			})
		}
	}
}

func TestAnotherToolCanApplyInMidRelease(t *testing.T) {
	s := beginInMidRelease(t)
	s.pods.enforce(floor(5), ceilingOn("app:2", 1))
	for _, flags := range [][]string{{"--server-side"}, nil, {"--server-side"}} {
		s.must(s.tryApply(flags, deployment("app:2")))
		s.equal("spec.paused", s.fields(s.get(deployments, "web"), "{.spec.paused}"), "true")
	}
}

func TestDefaultsKeepNoToolFromApplyingTheSameManifest(t *testing.T) {
	s := beginWithTwo(t, mode{})
	const defaulted = "env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], ports: [{containerPort: 80}], image:"
	plain := []string{cloneSet(0, "app:1", ""), logSidecarSet("log:1")}
	for _, manager := range []string{"kubectl", "helm"} {
		s.must(s.tryApply([]string{"--server-side", "--field-manager=" + manager}, plain...))
	}
	for _, manifest := range plain {
		manifest = strings.NewReplacer("image:", defaulted, "{name: web}", "{name: other}", "name: log", "name: other").Replace(manifest)
		s.apply(manifest)
		s.must(s.tryApply([]string{"--server-side", "--field-manager=helm"}, manifest))
		s.replace(func() string { return manifest })
		s.must(s.tryApply([]string{"--server-side", "--field-manager=helm"}, manifest))
	}
}

func TestWaitingMeansDone(t *testing.T) {
	s := beginWithTwo(t, mode{})
	set := func(image, strategy string) string { return cloneSet(3, image, "maxUnavailable: 1, "+strategy) }
	s.must(s.helmUpgrade("--wait", logSidecarSet("log:1"), set("app:1", ""), workloadSpread(cloneSetAPI, "CloneSet", 1, 1)))
	s.equal("ready pods", s.fields(s.get(cloneSets, "web"), "{.status.readyReplicas}"), 3)
	s.refused(s.helmUpgrade("--wait --timeout=5s", set("app:2-missing", "")), "CloneSet", "web")
	s.awaitFields(cloneSets, "web", conditionStatus("Ready")+conditionStatus("Reconciling")+conditionStatus("Stalled"), "FalseFalseTrue")
	s.awaitMetric(`podplan_subject_verdict{kind="CloneSet",name="web",namespace=%q,verdict="Stuck"} 1`)
	s.awaitMetric(`podplan_subject_pods{kind="CloneSet",name="web",namespace=%q,state="available"} 2`)

	wait := func(timeout string) error {
		_, err := cluster.Kubectl("", "wait", "-n", s.namespace, "cloneset/web", "--for=condition=Ready", "--timeout="+timeout)
		return err
	}
	for _, image := range []string{"app:3", "app:4"} {
		s.must(s.helmUpgrade("", set(image, "")))
		s.must(wait("80s"))
		s.equal("updated pods", s.kubectl("get", "pods", "-o", `go-template={{range .items}}{{if not .metadata.deletionTimestamp}}`+
			`{{range .spec.containers}}{{if eq .name "app"}}{{.image}} {{end}}{{end}}{{end}}{{end}}`), strings.Repeat(image+" ", 3))
	}
	s.must(s.helmUpgrade("", set("app:5", "partition: 2")))
	s.awaitFields(cloneSets, "web", plannedReason, "Held")
	s.refused(wait("1s"), "timed out")
}

func TestADeploymentUnderARolloutIsRolledOutOnlyAtTheEnd(t *testing.T) {
	s := beginInMidRelease(t)
	s.runApart("docs/releases.md", "Reconciling=false")
	s.equal("the step", s.fields(s.get(rollouts, "web"), "{.status.canaryStatus.currentStepState}"), "StepPaused")
	_, err := cluster.Kubectl("", "-n", s.namespace, "rollout", "status", "deployment/web", "--timeout=1s")
	s.refused(err, "timed out")
	s.awaitFields(rollouts, "web", conditionStatus("Ready"), "False")
	s.approve()
	s.kubectl("rollout", "status", "deployment/web")
	s.kubectl("wait", "rollouts.rollouts.kruise.io/web", "--for=condition=Ready")
	s.awaitPods(census{"app:2": 5})
}

// awaitMetric takes a line of the leader's metrics, with a verb for the namespace.
func (s *scenario) awaitMetric(line string) {
	s.Helper()
	s.eventually(func() error {
		first, firstErr := httpGet("http://" + product.controller.metrics + "/metrics")
		second, secondErr := httpGet("http://" + product.standby.metrics + "/metrics")
		return errors.Join(firstErr, secondErr, differs(line, strings.Count(first+second, fmt.Sprintf(line, s.namespace)), 1))
	})
}

func TestACloneSetsProgressHasOpenKruisesWords(t *testing.T) {
	const progressing = `{.status.conditions[?(@.type=="Progressing")].reason}: {.status.conditions[?(@.type=="Progressing")].message}`
	s := beginWithTwo(t, mode{})
	apply := func(image, strategy string) { s.apply(cloneSet(2, image, strategy) + "  progressDeadlineSeconds: 3\n") }
	for _, edit := range [][3]string{
		{"app:1", "", "CloneSetAvailable: CloneSet is available"},
		{"app:2", "paused: true", "CloneSetPaused: CloneSet is paused"},
		{"app:2", "type: OnDelete, paused: false", "CloneSetUpdated: CloneSet is progressing"},
		{"app:2", "type: ReCreate, partition: 1", "ProgressPartitionAvailable: CloneSet has been paused due to partition ready"},
	} {
		apply(edit[0], edit[1])
		s.awaitFields(cloneSets, "web", progressing, edit[2])
	}
	apply("app:3-missing", "partition: 0")
	s.awaitObserved(cloneSets, "web")
	revision := s.fields(s.get(cloneSets, "web"), "{.status.updateRevision}")
	s.awaitFields(cloneSets, "web", progressing, "ProgressDeadlineExceeded: CloneSet revision "+revision+" has timed out progressing")
}
