package controller

import (
	"io"
	"strings"
	"testing"
)

func TestShadowModeTurnsOffAllThatWrites(t *testing.T) {
	config, err := ParseFlags(strings.Fields("--planner unix:///p --shadow --leader-elect --webhook-listen :1 --option rebalance=true"), io.Discard)
	if err != nil || config.LeaderElect || config.WebhookListen != "" {
		t.Fatalf("got %+v, %v", config, err)
	}
	if config.Options["native-deployments"] != "true" || config.Options["rebalance"] != "true" || config.Options["launch-priority"] != "true" {
		t.Errorf("options: %v", config.Options)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, named := range map[string]string{
		"--planner=":                        "--planner is required",
		"--planner-cert c":                  "--planner-key",
		"--option rebalance":                "NAME=VALUE",
		"--option native-deployments=false": "must be true",
		"--debug-listen :8082":              "loopback",
		"--health-listen 8081":              "--health-listen",
		"--webhook-listen :9443":            "--webhook-hosts",
		"--leader-elect false":              "--name=false",
	} {
		_, err := ParseFlags(strings.Fields("--planner unix:///p --namespace n --webhook-listen= "+args), io.Discard)
		if err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s: got %v, want a word of %q", args, err, named)
		}
	}
}

func TestListenersAreOnLoopbackByDefault(t *testing.T) {
	config, err := ParseFlags(strings.Fields("--planner unix:///p --namespace n --webhook-hosts h"), io.Discard)
	for _, address := range []string{config.WebhookListen, config.HealthListen, config.MetricsListen, config.DebugListen} {
		if err != nil || !isLoopback(address) {
			t.Errorf("got %q, %v", address, err)
		}
	}
}

func TestAPlanHoldsAFewSecondsOfTheRateLimit(t *testing.T) {
	for limit, want := range map[string]uint32{"1": 8, "10.5": 31, "1000": 1000} {
		config, err := ParseFlags(strings.Fields("--planner unix:///p --shadow --kube-api-qps "+limit), io.Discard)
		if err != nil || config.maxOperations() != want {
			t.Errorf("%s: got %d, %v", limit, config.maxOperations(), err)
		}
	}
}
