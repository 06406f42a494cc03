package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// released has the definitions, and the webhooks of the chart, as the first release made them.
const released = "testdata/released"

// redefine replaces the definitions until the test ends.
func (s *scenario) redefine(manifests, version string) {
	s.Helper()
	s.must(product.define(manifests, version))
	s.Cleanup(func() {
		if !product.converts || s.Failed() {
			s.must(product.defineAsShipped())
			s.must(product.ensure(mode{}))
		}
	})
}

func (s *scenario) inVersion(resource, version, name, template string) string {
	s.Helper()
	group := "apps.kruise.io"
	if resource == "rollouts" {
		group = "rollouts.kruise.io"
	}
	return s.kubectl("get", fmt.Sprint(resource, ".", version, ".", group, "/", name), "-o", "jsonpath="+template)
}

func TestEveryKindIsServedInBothVersions(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(logSidecarSet("log:1")+"  namespace: "+s.namespace, workloadSpread(cloneSetAPI, "CloneSet", 1, 1),
		cloneSet(2, "app:1", "type: InPlaceOnly"), stepped(cloneSetAPI, "CloneSet"))
	s.awaitPods(census{"log:1+app:1": 2})
	for _, field := range [][5]string{
		{"clonesets", "web", "{.spec.updateStrategy.type}", "{.spec.updateStrategy.rollingUpdate.podUpdatePolicy}", "InPlaceOnly"},
		{"sidecarsets", "log", "{.spec.namespace}", "{.spec.namespaceSelector.matchLabels.*}", s.namespace},
		{"workloadspreads", "zones", "{.spec.subsets[0].requiredNodeSelectorTerm..values[0]}", "{.spec.subsets[0].requiredNodeSelector..values[0]}", "a-1"},
		{"rollouts", "web", "{.spec.objectRef.workloadRef.name}", "{.spec.workloadRef.name}", "web"},
	} {
		s.equal(field[2], s.inVersion(field[0], "v1alpha1", field[1], field[2]), field[4])
		s.equal(field[3], s.inVersion(field[0], "v1beta1", field[1], field[3]), field[4])
		// Writing an object back in either version changes nothing.
		before := s.inVersion(field[0], "v1beta1", field[1], "{.metadata.generation} {.spec}")
		for _, version := range []string{"v1alpha1", "v1beta1"} {
			s.replace(func() string { return s.inVersion(field[0], version, field[1], "{}") })
		}
		s.equal(field[0], s.inVersion(field[0], "v1beta1", field[1], "{.metadata.generation} {.spec}"), before)
	}

	_, err := cluster.Kubectl("", "annotate", "crd/clonesets.apps.kruise.io", "podplan/storage-version=v1alpha")
	s.refused(err, "must be v1alpha1 or v1beta1")
	_, err = cluster.Kubectl("", "apply", "-f", filepath.Join(root, "deploy/crds"))
	s.refused(err, "deploy/crds/both")
	for _, flag := range []string{"--server-side=false", "--server-side"} {
		s.kubectl("apply", flag, "-f", filepath.Join(root, "deploy/crds/both"))
		s.equal("a CloneSet after "+flag, s.inVersion("clonesets", "v1alpha1", "web", "{.spec.updateStrategy.type}"), "InPlaceOnly")
	}
}

func TestReconcilingAndDeletingNeedNoConversion(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(cloneSet(2, "app:1", ""), strings.ReplaceAll(cloneSet(2, "db:1", ""), "web", "db"))
	s.awaitPods(census{"app:1": 2, "db:1": 2})
	product.service.Cut(true)
	defer product.service.Cut(false)
	_, err := cluster.Kubectl("", "get", "-n", s.namespace, "clonesets.v1alpha1.apps.kruise.io/web")
	s.refused(err, "conversion webhook")

	s.kubectl("scale", "cloneset/web", "--replicas=3")
	s.awaitFields(cloneSets, "web", "{.status.readyReplicas} "+plannedReason, "3 Done")
	s.kubectl("delete", "cloneset/db")
	s.awaitPods(census{"app:1": 3})
	other := s.namespace + "-other"
	s.must(cluster.EnsureNamespace(s.Context(), other))
	_, err = cluster.Kubectl(inBeta(cloneSet(1, "app:1", "")), "create", "-n", other, "-f", "-")
	s.must(err)
	s.kubectl("delete", "namespace", other)
}

func TestADefinitionWithWorkloadsCannotBeDeleted(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(cloneSet(1, "app:1", ""))
	for _, arguments := range [][]string{{"crd/clonesets.apps.kruise.io"}, {"-f", filepath.Join(root, "deploy/crds/clonesets.yaml")}} {
		_, err := cluster.Kubectl("", append([]string{"delete"}, arguments...)...)
		s.refused(err, "denied", "still has objects")
	}
	_, err := cluster.Kubectl("", "delete", "clonesets", "--all", "--all-namespaces")
	s.must(err)
	s.kubectl("delete", "crd/clonesets.apps.kruise.io", "--dry-run=server")
}

func TestTheFirstReleaseUpgradesInPlace(t *testing.T) {
	for version, folder := range map[string]string{"v1alpha1": "crds", "v1beta1": "crds/v1beta1"} {
		t.Run(version, func(t *testing.T) {
			s := beginWithoutProduct(t)
			manifests, err := definitionsIn(filepath.Join(released, folder))
			s.must(err)
			s.redefine(manifests, version)
			s.upgradeFrom(version)
		})
	}
}

func (s *scenario) upgradeFrom(version string) {
	in := func(manifest string) string { return strings.Replace(manifest, "v1alpha1", version, 1) }
	s.apply(in(logSidecarSet("log:1")), in(cloneSet(2, "app:1", "")+"  laterField: 7\n"))
	s.must(s.tryApply([]string{"--server-side"}, strings.ReplaceAll(deployment("db:1"), "web", "db")))
	s.kubectl("patch", "deployment/db", "--field-manager=podplan", `-p={"spec":{"strategy":{"rollingUpdate":{"maxSurge":1}}}}`)
	s.refused(s.tryApply([]string{"--server-side"}, strings.ReplaceAll(deployment("db:1"), "web", "db")), `conflict with "podplan"`)
	s.awaitPods(census{"db:1": 5})
	_, err := cluster.Helm("install", release, filepath.Join(released, "chart"), "--namespace", ownNamespace)
	s.must(err)

	entries := func() string {
		return s.kubectl("get", "mutatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks[*].name}")
	}
	s.must(product.install(mode{}))
	s.equal("entries while only old pods run", entries(), "pods.podplan.internal workloads.podplan.internal")
	s.kubectl("get", "services", "--all-namespaces", "--field-selector=metadata.name=podplan-webhook", "-o", "jsonpath={.items[0].spec.ports}")
	product.service.Cut(true)
	defer product.service.Cut(false)
	product.version, product.mode = "v1alpha1", mode{}
	s.must(errors.Join(product.ensurePlanner(), product.controller.start()))
	s.must(product.controller.Await(product.controller.isReady))
	s.equal("entries while no new pod is reachable", entries(), "pods.podplan.internal workloads.podplan.internal probes.podplan.internal")
	product.service.Cut(false)
	s.must(product.ensure(mode{}))
	s.startStandby()
	s.must(lacks("the entries", entries(), "new-pods.podplan.internal"))
	s.equal("old entries", strings.Contains(entries(), "workloads."), false)

	s.eventually(func() error {
		return s.tryApply([]string{"--server-side"}, strings.ReplaceAll(deployment("db:1"), "web", "db"))
	})
	s.awaitPods(census{"db:1": 5, "log:1+app:1": 2})
	s.awaitFields(sidecarSets, "log", "{.spec.containers[0].imagePullPolicy}", "IfNotPresent")
	isOpen := func(kind string) string {
		return s.kubectl("get", "crd/"+kind+".apps.kruise.io", "-o", "jsonpath={.spec.versions[1].schema.openAPIV3Schema.properties.spec.x-kubernetes-preserve-unknown-fields}")
	}
	s.eventually(func() error { return differs("open schemas", isOpen("sidecarsets")+","+isOpen("clonesets"), ",true") })
	for _, version := range []string{"v1alpha1", "v1beta1"} {
		s.eventually(func() error {
			field, err := cluster.Kubectl("", "get", "-n", s.namespace, "clonesets."+version+".apps.kruise.io/web", "-o", "jsonpath={.spec.laterField}")
			return errors.Join(err, differs("an unknown field in "+version, field, 7))
		})
	}

	s.apply(in(cloneSet(2, "app:1", "")))
	s.eventually(func() error { return differs("the schema is open", isOpen("clonesets"), "") })
	s.awaitFields(cloneSets, "web", plannedReason, "Done")
	s.equal("pods created", len(s.pods.created()), 7)
	// The next upgrade drops what only the old pods needed, and none of the new entries.
	before := entries()
	s.must(product.install(mode{values: "planner.logLevel=warn"}))
	s.equal("entries", entries(), before)
	s.equal("the old Service", s.kubectl("get", "services", "-A", "--field-selector=metadata.name=podplan-webhook", "-o", "name"), "")

	owner := fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":"CloneSet","name":"web","uid":%q,"controller":true,"blockOwnerDeletion":true}]}}`,
		cloneSetAPI, s.get(cloneSets, "web").GetUID())
	s.kubectl("patch", strings.Fields(s.kubectl("get", "pods", "-l", "app=web", "-o", "name"))[0], "--type=merge", "-p", owner)
	s.must(errors.Join(product.stopControllers(), product.ensure(mode{})))
	s.eventually(func() error {
		owners := s.kubectl("get", "pods,controllerrevisions", "-o", "jsonpath={..ownerReferences[*].apiVersion}")
		return differs("an owner in v1alpha1", strings.Contains(owners, "v1alpha1"), false)
	})
	product.service.Cut(true)
	s.kubectl("delete", "cloneset/web", "--cascade=foreground", "--wait=false")
	s.awaitPods(census{"db:1": 5})
	// The garbage collector removes its finalizer in the version in which it first saw the object. Since it looks for
	// new versions only every 30 seconds, that may be v1alpha1 under either definition.
	product.service.Cut(false)
	s.eventually(func() error { return differs("the CloneSets", s.kubectl("get", "clonesets", "-o", "name"), "") })
}
