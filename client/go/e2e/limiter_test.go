package e2e

import (
	"testing"
	"time"
)

func TestTheRateLimitSpacesWrites(t *testing.T) {
	const pods, perSecond = 12, 2
	s := beginWithoutProduct(t)
	s.must(product.ensure(mode{flag: "--kube-api-qps=2 --kube-api-burst=1"}))
	began := time.Now()
	s.apply(cloneSet(pods, "app:1", ""))
	s.eventually(func() error { return differs("pods created", len(s.pods.created()), pods) })
	// A slow machine can only lengthen this.
	if took, least := time.Since(began), (pods-1)*time.Second/perSecond; took < least {
		t.Errorf("%d pods were created in %v, which is less than %v", pods, took, least)
	}
}
