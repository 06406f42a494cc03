package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const webService = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{name: http, port: 80}]}
`

const virtualService = `
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http: [{route: [{destination: {host: web}}]}]
`

// provider is a kind of route, with a workload and a style to release behind it.
type provider struct {
	routes, routing string
	workload        func(image string) string
	// The workload as a Rollout refers to it, and the start of the Rollout's strategy.
	target, style string
	// The arguments of kubectl get that print the new version's weight.
	weight string
	// The old pods at the first step, and the most pods of the whole release.
	old, peak int
	// Runs before each look at the cluster.
	gateway func()
}

func routedRollout(p provider) string {
	return fmt.Sprintf(`
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata: {name: web}
spec:
  workloadRef: {%s, name: web}
  strategy:
    %s
      trafficRoutings: [{service: web, gracePeriodSeconds: 1, %s}]
      steps:
        - {replicas: 1, traffic: 20%%}
        - replicas: 2
          matches: [{headers: [{name: beta, value: "yes"}]}]
`, p.target, p.style, p.routing)
}

// beginWithRoutes installs the CRDs only once the controller runs, which must do without the others.
func beginWithRoutes(t *testing.T, module, definitions string) *scenario {
	s := beginWithoutProduct(t)
	s.must(product.ensure(mode{values: "routes.gateway=true,routes.ingress=true,routes.istio=true"}))
	if module != "" {
		manifests := s.moduleFile(module, definitions)
		for _, verb := range []string{"apply --server-side", "wait --for=condition=Established"} {
			_, err := cluster.Kubectl(manifests, append(strings.Fields(verb), "-f", "-")...)
			s.must(err)
		}
	}
	return s
}

// network prints the kinds, names, annotations and specs of the Services and routes.
func (s *scenario) network(kinds string) string {
	return s.kubectl("get", "services,"+kinds, "-o", `jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.annotations} {.spec}{"\n"}{end}`)
}

func (s *scenario) awaitStatus(p provider, part string) {
	s.Helper()
	s.eventually(func() error {
		p.gateway()
		return lacks("the Rollout's state", s.kubectl("get", "rollouts.rollouts.kruise.io", "web", "-o",
			"jsonpath={.status.phase} {.status.canaryStatus.currentStepIndex} {.status.canaryStatus.currentStepState}"), part)
	})
}

// reached prints the images of the pods that a Service selects.
func (s *scenario) reached(service string) string {
	selector := s.kubectl("get", "service", service, "-o", `go-template={{range $k, $v := .spec.selector}}{{$k}}={{$v}},{{end}}`)
	return s.kubectl("get", "pods", "-l", strings.TrimSuffix(selector, ","), "-o", "jsonpath={.items[*].spec.containers[0].image}")
}

func (s *scenario) abortAndRelease(p provider, kinds string) {
	apply := func(image string) {
		s.Helper()
		s.must(s.tryApply([]string{"--server-side"}, webService, p.routes, p.workload(image), routedRollout(p)))
	}
	awaitWeight := func() {
		s.Helper()
		s.eventually(func() error {
			p.gateway()
			weight, _ := cluster.Kubectl("", append([]string{"get", "-n", s.namespace}, strings.Fields(p.weight)...)...)
			return differs("the new version's weight", weight, "20")
		})
	}
	apply("app:1")
	s.awaitPods(census{"app:1": 5})
	s.awaitStatus(p, "Healthy")
	original := s.network(kinds)
	awaitOriginal := func() {
		s.Helper()
		s.eventually(func() error {
			p.gateway()
			return differs("the Services and routes", s.network(kinds), original)
		})
	}
	status, preview, _ := s.podplan(strings.Join([]string{webService, p.routes, p.workload("app:2")}, "\n---\n"), "diff -f -")
	s.equal("the exit status of diff", status, 0)
	for _, part := range []string{"app:1 -> app:2", "/web is unchanged", "of 5 (traffic: 20%)", fmt.Sprint("peak ", p.peak)} {
		s.must(lacks("the preview", preview, part))
	}
	s.equal("objects that the preview shows as changed", strings.Count(preview, " is changed"), 1)
	astray := strings.Replace(webService, "app: web", "app: other", 1)
	s.equal("with a Service for other pods", s.preview(4, astray, p.workload("app:2")).Outcome, "stalled")
	s.equal("the preview shows the hold as a change", strings.Contains(preview, "spec.strategy"), false)

	s.pods.enforce(floor(4), ceilingOn("app:2", 1))
	apply("app:2")
	s.awaitStatus(p, "Progressing 1 StepPaused")
	awaitWeight()
	s.equal("the stable pods", s.reached("web"), strings.TrimSpace(strings.Repeat("app:1 ", p.old)))
	s.equal("the canary's pods", s.reached("web-canary"), "app:2")
	s.expect(0, "status rollout/web", "HELD", "20%")
	s.expect(0, "why rollout/web", "awaits approval")

	apply("app:2")
	awaitWeight()
	s.expect(0, "abort rollout/web")
	awaitOriginal()
	s.awaitPods(census{"app:1": 5})

	s.pods.enforce(floor(4), ceilingOn("app:3", 2))
	apply("app:3")
	s.awaitStatus(p, "Progressing 1 StepPaused")
	s.approveStep("rollout/web", "--step 1")
	s.awaitStatus(p, "Progressing 2 StepPaused")
	s.must(lacks("the routes", s.network(kinds), "beta"))
	s.pods.enforce(floor(4))
	s.approveStep("rollout/web", "--step 2")
	s.awaitStatus(p, "Healthy")
	awaitOriginal()
	s.awaitPods(census{"app:3": 5})
	s.awaitEvent("TrafficShifted", "sends 20% to the new version")
}

func TestAnIngressRoutesAPartitionOfACloneSet(t *testing.T) {
	s := beginWithRoutes(t, "", "")
	s.abortAndRelease(provider{
		routes: `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
`,
		routing:  "ingress: {name: web}",
		workload: func(image string) string { return cloneSet(5, image, "maxUnavailable: 1") },
		target:   "apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet",
		style:    "canary:",
		weight:   `ingress web-canary -o jsonpath={.metadata.annotations.nginx\.ingress\.kubernetes\.io/canary-weight}`,
		old:      4,
		peak:     5,
		gateway:  func() {},
	}, "ingresses")
}

// acceptRoute does what a gateway's controller does.
func (s *scenario) acceptRoute() {
	s.kubectl("patch", "httproute", "web", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
		`{"status": {"parents": [{"parentRef": {"name": "public"}, "controllerName": "example.com/gateway", "conditions": [{"type": "Accepted",
		"status": "True", "reason": "Accepted", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": %s}]}]}}`,
		s.kubectl("get", "httproute", "web", "-o", "jsonpath={.metadata.generation}")))
}

func TestAnHTTPRouteRoutesACanaryDeployment(t *testing.T) {
	s := beginWithRoutes(t, "sigs.k8s.io/gateway-api@v1.6.3", "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml")
	p := provider{
		routes: `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules: [{backendRefs: [{name: web, port: 80}]}]
`,
		routing:  "gateway: {httpRouteName: web}",
		workload: deployment,
		target:   "apiVersion: apps/v1, kind: Deployment",
		style:    "canary:\n      enableExtraWorkloadForCanary: true",
		weight:   `httproute web -o jsonpath={.spec.rules[0].backendRefs[?(@.name=="web-canary")].weight}`,
		old:      5, peak: 9,
		gateway: s.acceptRoute,
	}
	s.abortAndRelease(p, "httproutes")
	s.equal("the Deployments", s.kubectl("get", "deployments", "-o", "jsonpath={.items[*].metadata.name}"), "web")

	s.acceptRoute()
	s.must(s.tryApply([]string{"--server-side"}, deployment("app:4")))
	s.eventually(func() error {
		_, output, _ := s.podplan("", "why rollout/web -o json")
		return lacks("the answer of why", output, "ROUTE_NOT_ACCEPTED")
	})
	s.awaitStatus(p, "Progressing 1 StepPaused")
}

func TestAVirtualServiceRoutesABlueGreenDeployment(t *testing.T) {
	s := beginWithRoutes(t, "istio.io/api@v1.32.0", "kubernetes/customresourcedefinitions.gen.yaml")
	s.abortAndRelease(provider{
		routes:   virtualService,
		routing:  "customNetworkRefs: [{apiVersion: networking.istio.io/v1, kind: VirtualService, name: web}]",
		workload: deployment,
		target:   "apiVersion: apps/v1, kind: Deployment",
		style:    "blueGreen:",
		weight:   `virtualservice web -o jsonpath={.spec.http[0].route[?(@.destination.host=="web-canary")].weight}`,
		old:      5, peak: 10,
		gateway: func() {},
	}, "virtualservices")
}

func TestSubsetsTakeThePlaceOfTheCanaryService(t *testing.T) {
	s := beginWithRoutes(t, "istio.io/api@v1.32.0", "kubernetes/customresourcedefinitions.gen.yaml")
	const reference, kinds = "{apiVersion: networking.istio.io/v1, name: web, kind: ", "virtualservices,destinationrules"
	p := provider{
		routing: "customNetworkRefs: [" + reference + "VirtualService}, " + reference + "DestinationRule}]",
		target:  "apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet",
		style:   "blueGreen:\n      disableGenerateCanaryService: true",
		gateway: func() {},
	}
	apply := func(image string) {
		s.must(s.tryApply([]string{"--server-side"}, webService, virtualService, routedRollout(p), cloneSet(3, image, ""),
			"{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: web}, spec: {host: web}}"))
	}
	apply("app:1")
	s.awaitPods(census{"app:1": 3})
	original := s.network(kinds)
	for range 2 {
		apply("app:2")
		s.eventually(func() error {
			return differs("the destinations", s.kubectl("get", "virtualservice", "web", "-o",
				"jsonpath={range .spec.http[0].route[*]}{.destination.subset}={.weight},{end}"), "podplan-pin=80,canary=20,")
		})
	}
	s.expect(0, "abort rollout/web")
	s.eventually(func() error { return differs("the Services and routes", s.network(kinds), original) })
	s.awaitPods(census{"app:1": 3})
}
