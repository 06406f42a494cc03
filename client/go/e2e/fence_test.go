package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	registration "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"podplan/rules"
)

// kruiseWrite is a write by OpenKruise's account, with its objects as JSON. One of them may be missing.
type kruiseWrite struct {
	resource, subresource string
	before, after         []byte
}

// try stores the earlier object, and makes the write as a dry run.
func (s *scenario) try(w kruiseWrite) error {
	s.Helper()
	as := []string{"--as=" + kruiseUser, "--dry-run=server", "-n", s.namespace}
	if w.before == nil {
		_, err := cluster.Kubectl(string(w.after), append(as, "create", "--validate=false", "-f", "-")...)
		return err
	}
	var head struct{ Metadata struct{ Name string } }
	s.must(json.Unmarshal(w.before, &head))
	name := w.resource + "/" + head.Metadata.Name
	if _, err := cluster.Kubectl(string(w.before), "create", "--validate=false", "-n", s.namespace, "-f", "-"); err == nil {
		defer s.kubectl("delete", name, "--force", "--wait=false", "--ignore-not-found")
	}
	if w.subresource == "status" {
		var earlier struct{ Status json.RawMessage }
		s.must(json.Unmarshal(w.before, &earlier))
		s.kubectl("patch", name, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":%s}`, earlier.Status))
	}
	words := []string{"delete", name}
	if w.after != nil {
		patch, err := jsonpatch.CreateMergePatch(w.before, w.after)
		s.must(err)
		words = []string{"patch", name, "--type=merge", "--subresource=" + w.subresource, "-p", string(patch)}
	}
	_, err := cluster.Kubectl("", append(as, words...)...)
	return err
}

// beginFenced has the chart's policy, and no controller that would change it.
func beginFenced(t *testing.T) *scenario {
	// The controller must have run once, to add the second version to the definitions.
	s := begin(t)
	s.must(product.uninstall())
	s.must(product.install(mode{}))
	t.Cleanup(func() { s.must(product.uninstall()) })
	s.applyAnywhere(kruiseAccount)
	return s
}

func (s *scenario) setFence(validations ...registration.Validation) {
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"validations": validations}})
	s.must(err)
	s.kubectl("patch", "validatingadmissionpolicy/podplan-fence", "--type=merge", "-p", string(patch))
}

func TestTheFenceDeniesOnlyTheWorkOfAnAdoptedWorkload(t *testing.T) {
	s := beginFenced(t)
	s.apply(inBeta(cloneSet(0, "app:1", "")))
	uid, count := string(s.get(cloneSets, "web").GetUID()), 0
	owned := fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: CloneSet, name: web, uid: %s}]", advancedAPI, uid)
	merged := func(document []byte, change string) []byte {
		patch, err := yaml.YAMLToJSON([]byte(change))
		s.must(err)
		document, err = jsonpatch.MergePatch(document, patch)
		s.must(err)
		return document
	}
	pod := func(metadata string) []byte {
		count++
		return merged([]byte("{}"), fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-%d, %s}, status: {conditions: []},
			spec: {schedulerName: none, automountServiceAccountToken: false, containers: [{name: app, image: "app:1"}]}}`, count, metadata))
	}
	edit := func(subresource, change string) kruiseWrite {
		before := pod(owned)
		return kruiseWrite{"pods", subresource, before, merged(before, change)}
	}
	claim := func(name string) kruiseWrite {
		return kruiseWrite{after: merged([]byte("{}"), "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "+name+
			"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")}
	}
	set := merged([]byte("{}"), "{metadata: {name: web}, status: {replicas: 0}}")
	fenced := rules.Fenced{Kind: "CloneSet", Namespace: s.namespace, Name: "web", UID: uid, Claims: []string{"data"}}.Validation()
	s.setFence(fenced)
	s.eventually(func() error {
		return lacks("the answer", errorText(s.try(kruiseWrite{after: pod(owned)})), "podplan runs")
	})

	for name, write := range map[string]kruiseWrite{
		"deleting a pod":     {resource: "pods", before: pod(owned)},
		"an update in place": edit("", `{metadata: {labels: {controller-revision-hash: b}}, spec: {containers: [{name: app, image: "app:2"}]}}`),
		"closing its gate":   edit("status", `{status: {conditions: [{type: InPlaceUpdateReady, status: "False"}]}}`),
		"a hook":             edit("status", `{status: {conditions: [{type: KruisePodReady, status: "False", message: preDeleteHook}]}}`),
		"letting a pod go":   edit("", `{metadata: {ownerReferences: null}}`),
		"an ordinal's claim": claim("data-web-0"),
		"its status":         {"clonesets", "status", set, merged(set, "{status: {replicas: 1}}")},
	} {
		s.must(lacks("the answer to "+name, errorText(s.try(write)), "podplan runs CloneSet"))
	}
	for name, write := range map[string]kruiseWrite{
		"another's pod":       {after: pod("")},
		"another's claim":     claim("data-my-web-0"),
		"a sidecar's upgrade": edit("", `{spec: {containers: [{name: app, image: "log:2"}]}}`),
		"a new pod's gate":    edit("status", `{status: {conditions: [{type: KruisePodReady, status: "True"}]}}`),
	} {
		s.equal("the answer to "+name, s.try(write), nil)
	}

	fenced.Expression = strings.Replace(fenced.Expression, "variables.keys", "object.missing", 1)
	s.setFence(fenced)
	s.eventually(func() error { return s.try(kruiseWrite{after: pod(owned)}) })
	s.equal("another's pod under a faulty policy", s.try(kruiseWrite{after: pod("")}), nil)
}
