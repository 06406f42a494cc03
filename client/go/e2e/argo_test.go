package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

const argoModule = "github.com/argoproj/argo-cd/v3@v3.2.0"

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// awaitHealth runs Argo CD's bundled check on the object "web", in both versions. An error of the script fails at once.
func (s *scenario) awaitHealth(group, kind, want string) {
	s.Helper()
	s.awaitHealthBy(s.moduleFile(argoModule, fmt.Sprint("resource_customizations/", group, "/", kind, "/health.lua")), group, kind, want)
}

func (s *scenario) awaitHealthBy(script, group, kind, want string) {
	s.Helper()
	health := func(version string) error {
		var object any
		s.must(json.Unmarshal([]byte(s.kubectl("get", fmt.Sprint(strings.ToLower(kind), "s.", version, ".", group, "/web"), "-o", "json")), &object))
		state := lua.NewState()
		defer state.Close()
		state.SetGlobal("obj", toLua(state, object))
		s.must(state.DoString(script))
		return differs(kind+" in "+version, state.GetField(state.Get(-1), "status"), want)
	}
	s.eventually(func() error { return errors.Join(health("v1alpha1"), health("v1beta1")) })
}

func TestArgoCDsBundledChecksReadTheObjectsRightly(t *testing.T) {
	const apps, releases = "apps.kruise.io", "rollouts.kruise.io"
	s := beginWithTwo(t, mode{})
	for _, edit := range [][3]string{
		{"app:1", "", "Healthy"}, {"app:2", "partition: 1", "Suspended"}, {"app:2", "partition: 0", "Healthy"},
		{"app:3", "paused: true", "Suspended"}, {"app:3-missing", "paused: false", "Degraded"}, {"app:4", "", "Healthy"},
	} {
		s.apply(cloneSet(2, edit[0], edit[1]))
		s.awaitHealth(apps, "CloneSet", edit[2])
	}
	s.refused(s.tryApply(nil, inBeta(cloneSet(2, "app:4", "partition: 1"))), "rollingUpdate")
	s.apply(stepped(cloneSetAPI, "CloneSet"))
	s.awaitHealth(releases, "Rollout", "Healthy")
	s.apply(cloneSet(2, "app:5", ""))
	s.awaitHealth(releases, "Rollout", "Suspended")
	s.awaitHealth(apps, "CloneSet", "Suspended")
	s.approve()
	s.awaitHealth(releases, "Rollout", "Healthy")
	s.awaitHealth(apps, "CloneSet", "Healthy")
	s.kubectl("delete", "cloneset/web", "rollouts.rollouts.kruise.io/web")

	for kind, spec := range map[string]string{"StatefulSet": "replicas: 1", "DaemonSet": "updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}"} {
		for _, image := range []string{"app:1", "app:2"} {
			s.apply(strings.ReplaceAll(workloadOf(advancedAPI, kind, image, spec), "app: web", "app: "+kind))
			s.awaitHealth(apps, kind, "Healthy")
		}
	}
}

func TestTheGuidesCheckForArgoCDGoesByTheVerdict(t *testing.T) {
	s := begin(t)
	_, script, _ := strings.Cut(s.block("docs/releases.md", "customizations.health"), "|\n")
	for _, edit := range [][3]string{{"app:1", "", "Healthy"}, {"app:2", "partition: 1", "Suspended"}, {"app:3-missing", "partition: 0", "Degraded"}} {
		s.apply(cloneSet(2, edit[0], edit[1]))
		s.awaitHealthBy(script, "apps.kruise.io", "CloneSet", edit[2])
	}
	cluster.Kubelet.Ration(s.namespace, 0)
	defer cluster.Kubelet.Release(s.namespace)
	s.apply(cloneSet(2, "app:4", ""))
	s.awaitHealthBy(script, "apps.kruise.io", "CloneSet", "Progressing")
}
