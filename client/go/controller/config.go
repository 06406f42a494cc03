// Package controller runs the planner's kinds on a cluster. It decides nothing: every
// write and every admission patch comes from the planner.
package controller

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"
)

const ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Config is the controller's command line. An empty listen address turns that listener off.
type Config struct {
	Planner, PlannerCA, PlannerCert, PlannerKey, PlannerServerName, PlannerSecrets string

	Kubeconfig, Namespace, KruiseNamespace string
	LeaderElect, Shadow, IgnoreKruiseLease bool
	Options                                map[string]string

	WebhookListen, WebhookSecret, WebhookConfig, WebhookClientCA string
	DrainDelay                                                   time.Duration
	WebhookHosts                                                 []string

	// QPS and Burst limit the requests that reconciling makes.
	QPS   float64
	Burst int

	Prometheus, PrometheusCA, PrometheusTokenFile string

	HealthListen, MetricsListen, DebugListen string
	PrintsVersion                            bool
	LogLevel                                 slog.Level
}

// ParseFlags reads and checks a command line. For --help it prints to usage and returns flag.ErrHelp.
func ParseFlags(args []string, usage io.Writer) (Config, error) {
	config := Config{Options: map[string]string{}}
	flags := config.flags()
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(usage)
		flags.Usage()
	}
	if err != nil {
		return Config{}, err
	}
	if flags.NArg() > 0 {
		return Config{}, fmt.Errorf("unexpected argument %q; a switch is turned off as --name=false", flags.Arg(0))
	}
	if config.PrintsVersion {
		return config, nil
	}
	if err := config.complete(); err != nil {
		return Config{}, err
	}
	return config, config.check()
}

func (c *Config) flags() *flag.FlagSet {
	f := flag.NewFlagSet("podplan-controller", flag.ContinueOnError)
	f.StringVar(&c.Planner, "planner", "", "the planner's `target`: unix:///PATH or dns:///HOST:PORT (required)")
	f.StringVar(&c.PlannerCA, "planner-ca", "", "PEM `file` of the authority that signed the planner's certificate")
	f.StringVar(&c.PlannerCert, "planner-cert", "", "PEM `file` of the client certificate, for mTLS")
	f.StringVar(&c.PlannerKey, "planner-key", "", "PEM `file` of the client certificate's key")
	f.StringVar(&c.PlannerServerName, "planner-server-name", "", "the `name` in the planner's certificate, if not the target's")
	f.StringVar(&c.PlannerSecrets, "planner-secrets", "", "issue the Secrets `NAME`-server and NAME-client for mTLS with the planner, and use the second")
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, ~/.kube/config, or the pod's account)")
	f.StringVar(&c.Namespace, "namespace", "", "`namespace` of the leader lease and the webhook Secret (default the pod's)")
	f.BoolVar(&c.LeaderElect, "leader-elect", true, "reconcile only while holding the Lease "+leaderLease)
	f.Float64Var(&c.QPS, "kube-api-qps", 1000, "the most `requests` a second that reconciling makes of the API server")
	f.IntVar(&c.Burst, "kube-api-burst", 2000, "the most such `requests` at once, after a quiet time")
	f.BoolVar(&c.Shadow, "shadow", false, "write nothing, and report what would be done")
	f.BoolVar(&c.IgnoreKruiseLease, "ignore-kruise-lease", false, "write even while OpenKruise or Kruise Rollouts is installed")
	f.StringVar(&c.KruiseNamespace, "kruise-namespace", "kruise-system", "`namespace` of OpenKruise's lease and of SidecarSets' revisions")
	f.Func("option", "a planner option as `NAME=VALUE`; repeatable", c.addOption)
	f.StringVar(&c.Prometheus, "prometheus", "", "the `URL` of the Prometheus that metric checks query")
	f.StringVar(&c.PrometheusCA, "prometheus-ca", "", "PEM `file` of the authority that signed its certificate (default the system's)")
	f.StringVar(&c.PrometheusTokenFile, "prometheus-token-file", "", "`file` of a bearer token for it")
	f.StringVar(&c.WebhookListen, "webhook-listen", "127.0.0.1:9443", "`address` of the admission webhooks")
	f.Func("webhook-hosts", "comma-separated DNS `names` or IP addresses for the webhooks' certificate", c.addHosts)
	f.StringVar(&c.WebhookSecret, "webhook-secret", "podplan-webhook", "`name` of the Secret that holds the webhooks' certificate")
	f.StringVar(&c.WebhookConfig, "webhook-config", "podplan", "`name` of the mutating and the validating webhook configuration")
	f.StringVar(&c.WebhookClientCA, "webhook-client-ca", "", "PEM `file` of the authority of the API server's client certificate, to refuse other callers")
	f.DurationVar(&c.DrainDelay, "drain-delay", 0, "how long the webhooks go on answering after a signal to stop")
	f.StringVar(&c.HealthListen, "health-listen", "127.0.0.1:8081", "`address` of /healthz and /readyz")
	f.StringVar(&c.MetricsListen, "metrics-listen", "127.0.0.1:8080", "`address` of /metrics")
	f.StringVar(&c.DebugListen, "debug-listen", "127.0.0.1:8082", "loopback `address` of /plans and /requests")
	f.TextVar(&c.LogLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
	f.BoolVar(&c.PrintsVersion, "version", false, "print the version and exit")
	return f
}

func (c *Config) addOption(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return errors.New("must be NAME=VALUE")
	}
	c.Options[name] = value
	return nil
}

func (c *Config) addHosts(text string) error {
	for host := range strings.SplitSeq(text, ",") {
		if host = strings.TrimSpace(host); host != "" {
			c.WebhookHosts = append(c.WebhookHosts, host)
		}
	}
	return nil
}

// complete fills in what follows from other flags.
func (c *Config) complete() error {
	for name, why := range map[string]string{
		"native-deployments": "Kubernetes' own Deployment controller keeps running",
		"ready-conditions":   "this controller writes the condition Ready",
	} {
		if value, given := c.Options[name]; given && value != "true" {
			return fmt.Errorf("--option %s must be true: %s", name, why)
		}
		c.Options[name] = "true"
	}
	c.Options["launch-priority"] = cmp.Or(c.Options["launch-priority"], "true")
	if !(c.QPS >= 1) || c.Burst < 1 {
		return errors.New("--kube-api-qps and --kube-api-burst must be 1 or more")
	}
	if _, given := c.Options["handover"]; given {
		return errors.New("--option handover is for single requests; podplan adopt moves workloads")
	}
	if value, given := c.Options["kruise-namespace"]; given {
		if c.KruiseNamespace != value && c.KruiseNamespace != "kruise-system" {
			return errors.New("--option kruise-namespace and --kruise-namespace differ; give only one")
		}
		c.KruiseNamespace = value
	}
	c.Options["kruise-namespace"] = c.KruiseNamespace
	if c.Shadow {
		c.LeaderElect, c.WebhookListen = false, ""
	}
	if c.Namespace == "" {
		// Outside a pod there is no such file, and check asks for the flag if it is needed.
		own, _ := os.ReadFile(ownNamespaceFile)
		c.Namespace = strings.TrimSpace(string(own))
	}
	return nil
}

func (c *Config) check() error {
	hasWebhook := c.WebhookListen != ""
	switch {
	case c.Planner == "":
		return errors.New("--planner is required, as unix:///PATH or dns:///HOST:PORT")
	case (c.PlannerCert == "") != (c.PlannerKey == ""):
		return errors.New("--planner-cert and --planner-key go together")
	case c.PlannerSecrets != "" && (c.PlannerCA != "" || c.PlannerCert != ""):
		return errors.New("give --planner-secrets or the --planner-ca and --planner-cert files, not both")
	case c.PlannerSecrets != "" && (c.PlannerServerName == "" || c.WebhookSecret == "" || c.Namespace == ""):
		return errors.New("--planner-secrets needs --planner-server-name, --webhook-secret and --namespace")
	case c.Prometheus == "" && (c.PrometheusCA != "" || c.PrometheusTokenFile != ""):
		return errors.New("--prometheus-ca and --prometheus-token-file need --prometheus")
	case c.DrainDelay < 0:
		return errors.New("--drain-delay must not be negative")
	case c.KruiseNamespace == "":
		return errors.New("--kruise-namespace must not be empty")
	case c.Namespace == "" && (c.LeaderElect || hasWebhook):
		return errors.New("--namespace is required outside a pod, for the leader lease and the webhook Secret")
	case hasWebhook && (len(c.WebhookHosts) == 0 || c.WebhookSecret == ""):
		return errors.New("the webhooks need --webhook-hosts and --webhook-secret; --webhook-listen= turns them off")
	}
	for name, address := range map[string]string{
		"webhook": c.WebhookListen, "health": c.HealthListen, "metrics": c.MetricsListen, "debug": c.DebugListen,
	} {
		if _, _, err := net.SplitHostPort(address); address != "" && err != nil {
			return fmt.Errorf("--%s-listen must be HOST:PORT or empty, not %q", name, address)
		}
	}
	if c.DebugListen != "" && !isLoopback(c.DebugListen) {
		return errors.New("--debug-listen must be on loopback, as it shows every subject without asking who calls; reach it with kubectl port-forward")
	}
	return nil
}

// isLoopback takes a host with or without a port.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// maxOperations keeps a plan to a few seconds of the rate limit. Gates and the status wait for the next plan.
func (c *Config) maxOperations() uint32 {
	const seconds, fewest, plannersDefault = 3, 8, 1000
	return uint32(min(max(c.QPS*seconds, fewest), plannersDefault))
}
