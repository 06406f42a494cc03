package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"podplan/podplanv1"
	"podplan/sdk"
)

type (
	admissions = []*podplanv1.Admission
	results    = []*podplanv1.AdmissionResult
)

var errDead = status.Error(codes.Unavailable, "the planner is dead")

func review(operation admissionv1.Operation, kind, object, old string) admission.Request {
	var request admission.Request
	request.UID, request.Operation, request.Kind.Kind, request.Namespace = "uid", operation, kind, "shop"
	request.Object.Raw, request.OldObject.Raw = []byte(object), []byte(old)
	return request
}

// stageFor concerns the pods whose text has a word.
func stageFor(word string, admit admitPods) podStage {
	return podStage{task: "do it", batches: newBatcher(admit), concerns: func(_ context.Context, pod *podplanv1.Admission) (bool, error) {
		return bytes.Contains(pod.GetPod().GetRaw(), []byte(word)), nil
	}}
}

func adding(key string) admitPods {
	return func(_ context.Context, pods admissions) (results, error) {
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/%s","value":%t}]`, key, pods[0].GetDryRun())
		return results{{Patch: sdk.Raw(patch)}}, nil
	}
}

func TestEachStageSeesTheResultOfTheLast(t *testing.T) {
	hook := podWebhook{stages: []podStage{stageFor("web", adding("zone")), stageFor("zone", adding("sidecar"))}}
	request, isDry := review(admissionv1.Create, "Pod", `{"web":1}`, ""), true
	request.DryRun = &isDry
	patch, err := jsonpatch.DecodePatch(hook.Handle(t.Context(), request).Patch)
	if err != nil {
		t.Fatal(err)
	}
	if pod, err := patch.Apply(request.Object.Raw); err != nil || string(pod) != `{"web":1,"zone":true,"sidecar":true}` {
		t.Errorf("got %s, %v", pod, err)
	}
}

func TestADeadPlannerBlocksOnlySelectedPods(t *testing.T) {
	hook := podWebhook{stages: []podStage{stageFor("web", func(context.Context, admissions) (results, error) { return nil, errDead })}}
	selected := review(admissionv1.Create, "Pod", `{"web":1}`, "")
	if got := hook.Handle(t.Context(), selected); got.Allowed || !strings.Contains(got.Result.Message, "dead") {
		t.Errorf("selected: %+v", got)
	}
	if got := hook.Handle(t.Context(), review(admissionv1.Create, "Pod", `{"db":1}`, "")); !got.Allowed {
		t.Errorf("not selected: %+v", got)
	}
}

func TestADeadPlannerBlocksOnlyEditsUnderARollout(t *testing.T) {
	for _, edit := range []struct {
		object                string
		hasRollout, isAllowed bool
	}{
		{`{"spec":{"template":2}}`, true, false},
		{`{"spec":{"template":2}}`, false, true},
		{`{"metadata":{"annotations":{"a":"b"}},"spec":{"template":1}}`, true, false},
		{`{"metadata":{"finalizers":[]},"spec":{"template":1}}`, true, true},
	} {
		hook := workloadWebhook{
			hasRollout:     func(context.Context, *podplanv1.ObjectRef) (bool, error) { return edit.hasRollout, nil },
			hold:           func(context.Context, *podplanv1.WorkloadEdit) ([]byte, error) { return nil, errDead },
			checkInstalled: func() error { return nil },
		}
		got := hook.Handle(t.Context(), review(admissionv1.Update, "Deployment", edit.object, `{"spec":{"template":1}}`))
		if got.Allowed != edit.isAllowed {
			t.Errorf("%+v: allowed is %t", edit, got.Allowed)
		}
	}
}

func TestPodsThatWaitShareACallAndFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		errInvalid := status.Error(codes.InvalidArgument, "bad pod")
		batches := newBatcher(func(_ context.Context, pods admissions) (results, error) {
			var ids string
			var answers results
			for _, pod := range pods {
				ids += pod.GetRequestId()
				answers = append(answers, &podplanv1.AdmissionResult{Patch: sdk.Raw([]byte(pod.GetRequestId()))})
			}
			calls = append(calls, ids)
			time.Sleep(time.Second)
			if strings.Contains(ids, "!") {
				return nil, errInvalid
			}
			return answers, nil
		})
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		var group sync.WaitGroup
		for _, id := range []string{"a", "b", "gone", "c", "d", "!"} {
			ctx, want := t.Context(), map[string]error{"!": errInvalid, "gone": context.Canceled}[id]
			if id == "gone" {
				ctx = gone
			}
			group.Go(func() {
				result, err := batches.submit(ctx, &podplanv1.Admission{Namespace: "shop", RequestId: id})
				if !errors.Is(err, want) || err == nil && string(result.GetPatch().GetRaw()) != id {
					t.Errorf("%s: got %v, %v", id, result, err)
				}
			})
			synctest.Wait()
		}
		group.Wait()
		if want := []string{"a", "bcd!", "bc", "d!", "d", "!"}; !slices.Equal(calls, want) {
			t.Errorf("calls: got %v, want %v", calls, want)
		}
	})
}

func TestTheBudgetEndsBeforeTheRequestsTimeout(t *testing.T) {
	for timeout, want := range map[string]time.Duration{
		"1s": 800 * time.Millisecond, "10s": 8 * time.Second, "30s": 28 * time.Second, "": 8 * time.Second, "-1s": 8 * time.Second, "9h": 28 * time.Second,
	} {
		if got := budgetOf(timeout); got != want {
			t.Errorf("%q: got %v, want %v", timeout, got, want)
		}
	}
}
