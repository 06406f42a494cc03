package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podplan/internal/testcluster"
)

func (s *scenario) secret(name string) (secret *corev1.Secret) {
	s.Helper()
	s.eventually(func() (err error) {
		secret, err = cluster.Client.CoreV1().Secrets(ownNamespace).Get(s.Context(), release+"-"+name, metav1.GetOptions{})
		return err
	})
	return secret
}

// askForAPod calls the test's own controller as a client other than the API server.
func (s *scenario) askForAPod(path string) (int, string) {
	s.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.secret("webhook").Data["ca.crt"])
	caller := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	review := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "kind": {"version": "v1", "kind": "Pod"}, "namespace": %q, "dryRun": true,
		"object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {"app": "web"}}, "spec": {"containers": [{"name": "a"}]}}}}`, s.namespace)
	response, err := caller.Post("https://"+product.controller.webhook+path, "application/json", strings.NewReader(review))
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(body)
}

func TestTheWebhookAndTheDebugPagesKeepVariablesToThemselves(t *testing.T) {
	s := beginWithTwo(t, mode{})
	s.apply(sidecarSet("name: log, "+withSecret("log:1")), cloneSetWithSecret("app:1", ""))
	s.awaitFields(cloneSets, "web", plannedReason, "Done")
	for _, path := range []string{"/mutate-pod", "/mutate-pod/guess", "/inject-pod", "/review"} {
		code, _ := s.askForAPod(path)
		s.equal(path, code, http.StatusForbidden)
	}
	s.eventually(func() error {
		_, answer := s.askForAPod("/mutate-pod/" + string(s.secret("webhook").Data["token"]))
		return lacks("the answer with the token", answer, `"patch"`)
	})

	request := s.awaitRequest("CloneSet", "web", "masked-1")
	s.equal("the variable is shown", strings.Contains(decodeObjects(request), envSecret), false)
	plan, err := testcluster.Run(request, cliProgram, "update", "-f", "-", "-o", "json")
	s.must(err)
	s.equal("the replay deletes a pod", strings.Contains(plan, `"delete"`), false)
}

func TestWithAClientCAOnlyTheAPIServerIsAnswered(t *testing.T) {
	skipOrFail(t, lacking)
	s := beginWithTwo(t, mode{values: "webhook.clientCASecret=api-server", flag: "--webhook-client-ca=" + cluster.WebhookClientCA()})
	s.apply(logSidecarSet("log:1"), cloneSet(1, "app:1", ""))
	s.awaitPods(census{"log:1+app:1": 1})
	code, _ := s.askForAPod("/mutate-pod/" + string(s.secret("webhook").Data["token"]))
	s.equal("the answer without a certificate", code, http.StatusUnauthorized)
}

func TestTheControllerIssuesThePlannersCertificates(t *testing.T) {
	s := beginWithoutProduct(t)
	addresses, err := testcluster.FreeAddresses(1)
	s.must(err)
	product.mode = mode{values: "layout=service", flag: "--planner=dns:///" + addresses[0]}
	s.must(product.stopControllers())
	s.must(product.install(product.mode))
	s.must(product.controller.start())
	s.must(product.standby.start())
	defer func() { s.must(product.stopControllers()) }()

	s.secret("planner-client")
	mounted, in := s.secret("planner-server"), s.TempDir()
	for name, content := range mounted.Data {
		s.must(os.WriteFile(filepath.Join(in, name), content, 0o600))
	}
	s.start(exec.Command(serverProgram, "--listen", addresses[0], "--tls-cert", in+"/tls.crt", "--tls-key", in+"/tls.key", "--tls-client-ca", in+"/ca.crt"))
	s.startStandby()
	s.apply(cloneSet(1, "app:1", ""))
	s.awaitPods(census{"app:1": 1})

	before := s.secret("planner-server").ResourceVersion
	s.must(product.install(mode{values: "layout=service,planner.logLevel=warn"}))
	s.equal("the Secret after an upgrade", s.secret("planner-server").ResourceVersion, before)
}
