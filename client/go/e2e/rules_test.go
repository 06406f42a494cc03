package e2e

import (
	"fmt"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pb "podplan/podplanv1"
	"podplan/rules"
	"podplan/sdk"
)

// One object that made the API server refuse the configuration would keep every later one from being registered.
func TestTheAPIServerTakesTheRulesForAnyObjects(t *testing.T) {
	s := beginWithoutProduct(t)
	settings, err := rules.ParseSettings(`{"clientConfig": {"url": "https://127.0.0.1:1"}}`)
	s.must(err)
	for _, count := range []int{1, 190, 5000} {
		all := rules.Rules{Settings: settings, Kinds: sdk.GeneratedKinds(), Namespace: ownNamespace, Token: "token", OrdersLaunches: true}
		for number := range count {
			text := []string{"a\"b\\\n\x00é\U0001f600", fmt.Sprint("name-", number), strings.Repeat("long", 1000)}[number%3]
			requirement := []metav1.LabelSelectorRequirement{{Key: text, Operator: "In", Values: []string{text}}}
			reach := sdk.Reach{Pods: requirement, Namespace: fmt.Sprint("ns-", number%100), TargetKind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, TargetName: text}
			if number%7 == 0 {
				reach.Namespaces = requirement
			}
			for _, role := range []pb.AdmissionRole{
				pb.AdmissionRole_ADMISSION_ROLE_INJECTS_PODS, pb.AdmissionRole_ADMISSION_ROLE_PLACES_PODS, pb.AdmissionRole_ADMISSION_ROLE_HOLDS_EDITS,
				pb.AdmissionRole_ADMISSION_ROLE_GUARDS_PODS,
			} {
				all.Terms = append(all.Terms, *rules.TermOf(all.Kinds, role, reach, nil))
			}
			all.Evictions = append(all.Evictions, *rules.EvictionsOf(reach, nil))
		}
		configuration := &registration.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "dry-run"}, Webhooks: all.Mutating()}
		_, err := cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(s.Context(), configuration, dryRun)
		s.must(err)
	}
}
