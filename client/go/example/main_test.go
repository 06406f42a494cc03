package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"podplan/internal/testcluster"
	"podplan/internal/testplanner"
)

// lossy counts the pods created through it, and loses the answer to the second.
type lossy struct {
	http.RoundTripper
	created *atomic.Int32
}

func (l lossy) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/pods") && l.created.Add(1) == 2 {
		return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
	}
	return response, err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lagging returns an administrator's way to the cluster, on which watches are late.
func lagging(t *testing.T, cluster *testcluster.Cluster) *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig)
	check(t, err)
	endpoint, stop, err := cluster.Lagging(300 * time.Millisecond)
	check(t, err)
	t.Cleanup(stop)
	config.Host, config.CAData = endpoint.URL, endpoint.CA
	return config
}

func TestAFleetRollsOutWithNoExtraPodDespiteLagAndALostAnswer(t *testing.T) {
	testplanner.Require(t, testcluster.Programs...)
	log.SetLogger(logr.Discard())
	planner := testplanner.OnSocket(t)
	cluster, err := testcluster.Start(t.TempDir())
	check(t, err)
	t.Cleanup(cluster.Stop)
	check(t, cluster.EnsureNamespace(t.Context(), "shop"))

	var created atomic.Int32
	config := lagging(t, cluster)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lossy{next, &created} })
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- run(ctx, config, planner, "shop") }()
	defer func() { stop(); check(t, <-stopped) }()

	// The operator is started first, and has to find its kind later.
	_, err = cluster.Kubectl("", "apply", "-f", "crd.yaml")
	check(t, err)
	for round, version := range []string{"v1", "v2"} {
		check(t, testcluster.Eventually(func() error {
			_, err := cluster.Kubectl(`{"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": {"name": "web"},
				"spec": {"replicas": 4, "maxUnavailable": 2, "repository": "web", "version": "`+version+`"}}`, "apply", "-n", "shop", "-f", "-")
			return err
		}))
		want := "4 " + strings.Repeat("web:"+version+" ", 4)
		check(t, testcluster.Eventually(func() error {
			got, err := cluster.Kubectl("", "get", "fleets,pods", "-n", "shop", "-o",
				"jsonpath={range .items[*]}{.status.updatedAvailable}{.spec.containers[*].image} {end}")
			if err == nil && strings.TrimSpace(got) != strings.TrimSpace(want) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return err
		}))
		if got, want := int(created.Load()), 4*(round+1); got != want {
			t.Fatalf("%d pods were created up to %s, not %d", got, version, want)
		}
	}
}
