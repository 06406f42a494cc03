package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

// holdKruiseLease stands in for a running OpenKruise, until the test ends or release is called.
func (s *scenario) holdKruiseLease() (release func()) {
	leases := cluster.Client.CoordinationV1().Leases(kruiseNamespace)
	lease, err := leases.Create(s.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "kruise-manager"},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new("kruise"),
			LeaseDurationSeconds: new(int32(3600)),
			RenewTime:            new(metav1.NowMicro()),
		},
	}, metav1.CreateOptions{})
	s.must(err)
	release = func() { _ = leases.Delete(context.Background(), lease.Name, metav1.DeleteOptions{}) }
	s.Cleanup(release)
	return release
}

// whileYielding runs something that the controller lets pass, as it does beside OpenKruise.
func (s *scenario) whileYielding(action func()) {
	s.Helper()
	await := func(yields bool) {
		for _, r := range []*replica{&product.controller, &product.standby} {
			s.eventually(func() error {
				mode, _ := httpGet("http://" + r.health + "/readyz")
				return differs(r.name+" yields", strings.Contains(mode, "OpenKruise is installed"), yields && r.Running())
			})
		}
		s.eventually(func() error {
			entries := s.kubectl("get", "validatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks[*].name}")
			return differs("the webhooks are gone", entries == "", yields)
		})
		s.eventually(product.hasLatestRules)
	}
	release := s.holdKruiseLease()
	await(true)
	action()
	release()
	await(false)
}

// expectNoWrites fails if the CloneSet "web" has a pod, a revision, an Event or more status than its schema gives it.
func (s *scenario) expectNoWrites() {
	s.Helper()
	s.equal("objects written", s.kubectl("get", "pods,controllerrevisions,events", "--output=name"), "")
	s.equal("the CloneSet's status", s.fields(s.get(cloneSets, "web"), "{.status}"), `{"observedGeneration":0}`)
}

func TestShadowMode(t *testing.T) {
	s := beginWithoutProduct(t)
	s.holdKruiseLease()
	s.must(product.ensure(mode{shadow: true}))

	account := fmt.Sprintf("--as=system:serviceaccount:%s:%s", ownNamespace, release)
	for line := range strings.Lines(s.kubectl("auth", "can-i", "--list", "--no-headers", account)) {
		verbs := strings.Trim(line[strings.LastIndex(line, "["):], "[]\n ")
		// Everyone may ask about their own rights.
		if !strings.HasPrefix(line, "selfsubject") {
			for verb := range strings.FieldsSeq(verbs) {
				s.must(lacks("the read-only verbs, for "+line, "get list watch", verb))
			}
		}
	}

	s.apply(inBeta(cloneSet(3, "app:1", "")))
	s.awaitShadowCreations(3)
	// No container runs here, so there is no port to forward.
	replayed := s.runApart("docs/deploy.md", "port-forward", "kubectl ", ": ", "127.0.0.1:8082", product.controller.debug, "shop", s.namespace)
	s.must(lacks("the replayed plan", replayed, "create Pod"))
	// What a controller would write, it has written by the time that it ends.
	product.controller.Stop()
	s.expectNoWrites()
}

func TestShadowModeNeedsNoConversion(t *testing.T) {
	s := beginWithoutProduct(t)
	definitions, err := definitionsIn(filepath.Join(root, "deploy/crds/both"))
	s.must(err)
	s.redefine(strings.ReplaceAll(definitions, "- podplan\n", "- kruise\n"), "v1beta1")
	product.converts = false
	// The newer version stays the preferred one, and nothing answers the conversion webhook.
	s.kubectl("patch", "crd/clonesets.apps.kruise.io", "--type=json", "-p",
		`[{"op":"add","path":"/spec/versions/0/storage","value":true},{"op":"add","path":"/spec/versions/1/storage","value":false}]`)
	s.eventually(func() error { return s.tryApply(nil, cloneSet(3, "app:1", "")) })
	s.must(product.ensure(mode{shadow: true}))
	s.awaitShadowCreations(3)
	s.kubectl("delete", "clonesets.v1alpha1.apps.kruise.io/web", "--wait=false")
}

func (s *scenario) awaitShadowCreations(want int) {
	s.Helper()
	s.eventually(func() error {
		plans, err := httpGet("http://" + product.controller.debug + "/plans")
		// The debug pages open just after the controller turns ready.
		return errors.Join(err, differs("creations reported", strings.Count(plans, "create Pod/"+s.namespace), want))
	})
}

var passedOverTwice = regexp.MustCompile(`reconcile_total\{controller="cloneset",result="requeue_after"\} ([2-9]|\d\d)`)

func TestALeaseThatLapsesIsNoSignThatOpenKruiseHasGone(t *testing.T) {
	s := beginWithoutProduct(t)
	release := s.holdKruiseLease()
	s.must(product.stopControllers())
	lapsed := fmt.Sprintf(`{"spec":{"holderIdentity":"","leaseDurationSeconds":1,"renewTime":%q}}`, time.Now().Add(-time.Minute).UTC().Format(metav1.RFC3339Micro))
	_, err := cluster.Kubectl("", "patch", "lease/kruise-manager", "-n", kruiseNamespace, "--type=merge", "-p", lapsed)
	s.must(err)
	s.apply(inBeta(cloneSet(3, "app:1", "")))
	s.must(product.ensure(mode{}))
	s.eventually(func() error {
		page, err := httpGet("http://" + product.controller.metrics + "/metrics")
		return errors.Join(err, differs("it has been passed over twice", passedOverTwice.MatchString(page), true))
	})
	s.expectNoWrites()

	release()
	s.awaitPods(census{"app:1": 3})
}

func TestRolloutsAreLeftToKruiseRollouts(t *testing.T) {
	s := begin(t)
	const webhooks = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: kruise-rollout-mutating-webhook-configuration}}"
	remove := func() { _, _ = cluster.Kubectl(webhooks, "delete", "-f", "-") }
	s.apply(webhooks)
	defer remove()
	s.eventually(func() error {
		mode, _ := httpGet("http://" + product.controller.health + "/readyz")
		return lacks("the mode", mode, "Kruise Rollouts")
	})
	s.apply(stepped(cloneSetAPI, "CloneSet"), cloneSet(2, "app:1", ""))
	s.awaitPods(census{"app:1": 2})
	s.equal("the Rollout's phase and finalizers", s.fields(s.get(rollouts, "web"), "{.status.phase}{.metadata.finalizers}"), "")
	s.eventually(func() error {
		entries := s.kubectl("get", "mutatingwebhookconfiguration/"+release, "-o", "jsonpath={.webhooks[*].name}")
		return differs("edits are held", strings.Contains(entries, "edits"), false)
	})
	remove()
	s.awaitFields(rollouts, "web", "{.status.phase}", "Healthy")
}

func TestKruiseLeaseCanBeIgnored(t *testing.T) {
	s := beginWithoutProduct(t)
	s.holdKruiseLease()
	s.must(product.ensure(mode{flag: "--ignore-kruise-lease"}))
	s.apply(cloneSet(3, "app:1", ""))
	s.awaitPods(census{"app:1": 3})
}

func TestSavedRequestReplays(t *testing.T) {
	const strategy = "type: ReCreate, maxSurge: 1, maxUnavailable: 0"
	s := begin(t)
	s.apply(cloneSet(3, "app:1", strategy))
	s.awaitPods(census{"app:1": 3})
	s.pods.enforce(floor(3), ceiling(4))
	s.apply(cloneSet(3, "app:2-missing", strategy))
	s.awaitPods(census{"app:1": 3, "app:2-missing down": 1})
	stuck := s.pods.created()[3].Name

	s.eventually(func() error {
		request := s.awaitRequest("CloneSet", "web", "ImagePullBackOff")
		plan, err := testcluster.Run(request, cliProgram, "update", "-f", "-")
		s.must(err)
		return lacks("the replayed plan", plan, stuck)
	})
}
