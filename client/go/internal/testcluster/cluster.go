// Package testcluster runs a real Kubernetes control plane on loopback: etcd, kube-apiserver, kube-controller-manager
// and kube-scheduler, all found on PATH. Only the kubelet is fake.
package testcluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Programs must be on PATH for Start to work.
var Programs = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}

// Endpoint is a way to reach the API server.
type Endpoint struct {
	URL string
	CA  []byte
}

// Cluster is a running control plane. Its clients and Kubeconfig have an administrator's rights.
type Cluster struct {
	Endpoint   Endpoint
	Kubeconfig string
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Kubelet    *Kubelet

	APIServer, Etcd *Process

	dir       string
	processes []*Process
	cancel    context.CancelFunc
}

// Start brings up a control plane with its data and logs in dir, and the nodes a-1, a-2, b-1 and b-2 in zones a and b.
func Start(dir string) (*Cluster, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cluster := &Cluster{dir: dir, Kubeconfig: filepath.Join(dir, "admin.kubeconfig"), cancel: cancel}
	err := cluster.startAPIServer(ctx)
	if err == nil {
		err = cluster.startControllers(ctx)
	}
	if err == nil {
		cluster.Kubelet, err = startKubelet(ctx, cluster.Client)
	}
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

// Stop ends what Start started. The data is of no further use, so nothing is given time to save it.
func (c *Cluster) Stop() {
	c.cancel()
	for _, process := range slices.Backward(c.processes) {
		process.Kill()
	}
}

func (c *Cluster) run(program string, arguments ...string) (*Process, error) {
	command := exec.Command(program, arguments...)
	command.Dir = c.dir
	process, err := StartProcess(filepath.Join(c.dir, program+".log"), command)
	if err == nil {
		c.processes = append(c.processes, process)
	}
	return process, err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	token := rand.Text()
	if err := errors.Join(c.writeCredentials(token), c.writeAdmissionConfiguration(), c.writeAuditPolicy()); err != nil {
		return err
	}
	addresses, err := FreeAddresses(3)
	if err != nil {
		return err
	}
	store, peer := "http://"+addresses[0], "http://"+addresses[1]
	etcd, err := c.run("etcd", "--data-dir=etcd",
		"--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	if err := etcd.Await(func() error { return Dial("tcp", addresses[0]) }); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(addresses[2])
	server, err := c.run("kube-apiserver", "--etcd-servers="+store, "--bind-address="+host, "--secure-port="+port,
		"--advertise-address="+host, "--endpoint-reconciler-type=none", "--cert-dir=certs",
		"--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--admission-control-config-file=admission.yaml",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=sa.key",
		"--service-account-signing-key-file=sa.key", "--profiling=false",
		"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=100000")
	if err != nil {
		return err
	}
	c.APIServer, c.Etcd = server, etcd
	c.Endpoint.URL = "https://" + addresses[2]
	if err := server.Await(func() error { return c.connect(ctx, token) }); err != nil {
		return err
	}
	return c.Endpoint.WriteKubeconfig(c.Kubeconfig, token)
}

func (c *Cluster) writeCredentials(token string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return errors.Join(
		os.WriteFile(filepath.Join(c.dir, "sa.key"), encoded, 0o600),
		os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600),
	)
}

// connect succeeds once the API server has written its certificate and is ready.
func (c *Cluster) connect(ctx context.Context, token string) (err error) {
	if c.Endpoint.CA, err = os.ReadFile(filepath.Join(c.dir, "certs", "apiserver.crt")); err != nil {
		return err
	}
	config := &rest.Config{Host: c.Endpoint.URL, BearerToken: token, QPS: -1, WarningHandler: rest.NoWarnings{}}
	config.CAData = c.Endpoint.CA
	if c.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	config.ContentType = "application/vnd.kubernetes.protobuf"
	if c.Client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	_, err = c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
	return err
}

func (c *Cluster) startControllers(ctx context.Context) error {
	shared := []string{"--kubeconfig=" + c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=300"}
	if _, err := c.run("kube-scheduler", shared...); err != nil {
		return err
	}
	// The fake kubelet sends no heartbeats, for which the node lifecycle controller would taint its nodes.
	manager, err := c.run("kube-controller-manager", append(shared, "--controllers=*,-node-lifecycle-controller",
		"--service-account-private-key-file=sa.key", "--root-ca-file=certs/apiserver.crt",
		"--flex-volume-plugin-dir=flex")...)
	if err != nil {
		return err
	}
	return manager.Await(func() error { return c.acceptsPods(ctx, "default") })
}

// Pods are refused in a namespace until the controller manager has given it a default ServiceAccount.
func (c *Cluster) acceptsPods(ctx context.Context, namespace string) error {
	_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
	return err
}

// EnsureNamespace returns once the namespace exists and accepts pods.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return Eventually(func() error { return c.acceptsPods(ctx, name) })
}

// Kubectl runs kubectl as the administrator, with input on its standard input.
func (c *Cluster) Kubectl(input string, arguments ...string) (string, error) {
	own := []string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + filepath.Join(c.dir, "kubectl-cache")}
	return Run(input, "kubectl", append(own, arguments...)...)
}

// Helm runs helm as the administrator.
func (c *Cluster) Helm(arguments ...string) (string, error) {
	return Run("", "env", append([]string{"KUBECONFIG=" + c.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(c.dir, "kubectl-cache"), "helm"}, arguments...)...)
}

// ForgetDiscovery makes kubectl and helm ask again which versions are served.
func (c *Cluster) ForgetDiscovery() error {
	return os.RemoveAll(filepath.Join(c.dir, "kubectl-cache", "discovery"))
}

// Run runs a short-lived program and returns its standard output. An error holds its standard error.
func Run(input, program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(arguments, " "), err, &complaints)
	}
	return string(output), err
}

// Dial returns nil if something listens at the address.
func Dial(network, address string) error {
	connection, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	return connection.Close()
}

// WriteKubeconfig writes a kubeconfig for the holder of a token.
func (e Endpoint) WriteKubeconfig(path, token string) error {
	const name = "test"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: e.URL, CertificateAuthorityData: e.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
