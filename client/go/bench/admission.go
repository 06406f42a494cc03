package main

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	pb "podplan/podplanv1"
	"podplan/sdk"
)

const matchingSets = 3

// injection returns a call that admits one pod among so many SidecarSets, of which three select it.
func injection(client *sdk.Client, sets int) (func(context.Context) error, error) {
	r := recorded("injection")
	var model object
	for _, content := range r.Objects {
		if content["kind"] == "SidecarSet" {
			model = content
		}
	}
	for i := range sets - matchingSets {
		other := runtime.DeepCopyJSON(model)
		at(other, "metadata")["name"], at(other, "metadata")["uid"] = fmt.Sprint("other-", i), fmt.Sprint("uid-", i)
		at(other, "spec")["selector"] = object{"matchLabels": object{"app": fmt.Sprint("other-", i)}}
		r.Objects = append(r.Objects, other)
	}
	store, err := storeOf(r.Objects)
	if err != nil {
		return nil, err
	}
	pod, err := json.Marshal(r.Pod)
	admitter := sdk.NewAdmitter(sdk.Config{Client: client, Store: store})
	return func(ctx context.Context) error {
		results, err := admitter.Inject(ctx, []*pb.Admission{{Pod: &pb.Json{Form: &pb.Json_Raw{Raw: pod}}}})
		if err != nil {
			return err
		}
		applied := 0
		for _, finding := range results[0].GetFindings() {
			if finding.GetApplied() {
				applied++
			}
		}
		if applied != matchingSets || len(results[0].GetPatch().GetRaw()) == 0 {
			return fmt.Errorf("%d sets were injected, not %d", applied, matchingSets)
		}
		return nil
	}, err
}
