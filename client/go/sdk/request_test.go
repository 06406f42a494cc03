package sdk

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	pb "podplan/podplanv1"
)

// BenchmarkRequest is the SDK's share of a call: 10,000 pods of which 5% have changed, up to the bytes to send.
func BenchmarkRequest(b *testing.B) {
	const count = 10_000
	var pod map[string]any
	for _, item := range listAt(parse(string(must(os.ReadFile(midUpdate)))), "items") {
		if content := item.(map[string]any); content["kind"] == "Pod" {
			pod = content
		}
	}
	store, meta, version := NewMemoryStore(), mapAt(pod, "metadata"), 0
	change := func(pods int) {
		for range pods {
			version++
			meta["name"], meta["resourceVersion"] = fmt.Sprint("web-", version*7919%count), strconv.Itoa(version)
			must(0, store.Put(pod))
		}
	}
	change(count)
	for b.Loop() {
		change(count / 20)
		request := &Request{Message: &pb.PlanUpdateRequest{}, Objects: must(store.List(b.Context(), ListingOf(podKind, "", "")))}
		wire := must(newCodec().Marshal(request))
		b.SetBytes(int64(wire.Len()))
		wire.Free()
	}
}
