package controller

import (
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func leaseOf(holder string, renewed time.Time) coordinationv1.LeaseSpec {
	return coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: &metav1.MicroTime{Time: renewed}}
}

func TestTheGuardFollowsOpenKruisesLease(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1_800_000_000+seconds, 0) }
	guard := &kruiseGuard{}
	if err := guard.check(at(0)); !errors.Is(err, errLeaseUnknown) {
		t.Errorf("before the first reading: %v", err)
	}
	for _, step := range []struct {
		name  string
		now   int64
		lease coordinationv1.LeaseSpec
		want  error
	}{
		{"absent", 0, coordinationv1.LeaseSpec{}, nil},
		{"left behind long ago", 2, leaseOf("kruise", at(-600)), nil},
		{"renewed by a clock that is behind", 4, leaseOf("kruise", at(-598)), errKruiseLive},
		{"not yet run out", 18, leaseOf("kruise", at(-598)), errKruiseLive},
		{"run out", 20, leaseOf("kruise", at(-598)), nil},
		{"taken again", 22, leaseOf("kruise", at(22)), errKruiseLive},
		{"released", 24, leaseOf("", at(24)), nil},
	} {
		guard.observe(step.lease, at(step.now))
		if err := guard.check(at(step.now)); !errors.Is(err, step.want) {
			t.Errorf("%s: got %v, want %v", step.name, err, step.want)
		}
	}
	if err := guard.check(at(100)); !errors.Is(err, errLeaseUnknown) {
		t.Errorf("long after the last reading: %v", err)
	}
}
