package controller

import (
	"errors"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestARivalIsKnownByAnyOfItsSigns(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "kruise", Name: name} }
	lease := func(age time.Duration) client.Object {
		renewed := metav1.NewMicroTime(time.Now().Add(-age))
		return &coordinationv1.Lease{ObjectMeta: named(openKruise.lease), Spec: coordinationv1.LeaseSpec{RenewTime: &renewed}}
	}
	manager := func(replicas int32) client.Object {
		return &appsv1.Deployment{ObjectMeta: named(openKruise.manager), Spec: appsv1.DeploymentSpec{Replicas: &replicas}}
	}
	for name, test := range map[string]struct {
		sign client.Object
		want error
	}{
		"its webhooks":             {&registration.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: openKruise.webhooks}}, errOpenKruise},
		"its manager":              {manager(2), errOpenKruise},
		"a manager scaled to 0":    {manager(0), nil},
		"a lease that has lapsed":  {lease(10 * time.Minute), errOpenKruise},
		"a lease that is leftover": {lease(2 * time.Hour), nil},
	} {
		got, err := openKruise.find(t.Context(), fake.NewClientBuilder().WithObjects(test.sign).Build(), "kruise")
		if err != nil || !errors.Is(got, test.want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, test.want)
		}
	}
}

func TestKruiseRolloutsKeepsOnlyItsOwnKinds(t *testing.T) {
	seen := sighting{rollouts: errKruiseRollouts, readAt: time.Now()}
	if seen.over("apps.kruise.io") != nil || seen.over(rolloutsGroup) == nil {
		t.Errorf("got %v and %v", seen.over("apps.kruise.io"), seen.over(rolloutsGroup))
	}
	if seen.readAt = time.Now().Add(-time.Minute); !errors.Is(seen.over("apps.kruise.io"), errRivalsUnknown) {
		t.Error("an old reading is believed")
	}
}
