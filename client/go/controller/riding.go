package controller

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podplan/podplanv1"
	"podplan/sdk"
)

// addConditions puts the conditions into the plan's own write of the status, which saves them one of their own.
func (r *reconciler) addConditions(report sdk.Report) {
	operations := report.Plan.GetOperations()
	at := slices.IndexFunc(operations, func(operation *podplanv1.Operation) bool { return isStatusOf(report.Subject, operation) })
	if at < 0 || !r.takesConditions.Load() {
		return
	}
	current := standingOfPlan(report.Plan)
	// Any other verdict holds only once the plan's other writes have succeeded.
	if current.reason != reasonProgressing && len(operations) > 1 {
		return
	}
	var patch map[string]json.RawMessage
	var status map[string]json.RawMessage
	if json.Unmarshal(operations[at].GetBody().GetRaw(), &patch) != nil || json.Unmarshal(patch["status"], &status) != nil {
		return
	}
	subject := headOf(report.Subject)
	if planned, isPlanned := status["conditions"]; isPlanned {
		subject.Object["status"] = map[string]any{"conditions": gjson.ParseBytes(planned).Value()}
	}
	status["conditions"] = encoded(conditionsFor(subject, current, time.Now()))
	patch["status"] = encoded(status)
	operations[at].Body = sdk.Raw(encoded(patch))
}

func isStatusOf(subject *sdk.Object, operation *podplanv1.Operation) bool {
	return operation.GetReason().GetCode() == podplanv1.ReasonCode_REASON_CODE_STATUS && operation.GetPatchType() == podplanv1.PatchType_PATCH_TYPE_MERGE &&
		operation.GetApiVersion() == subject.APIVersion && operation.GetKind() == subject.Kind && operation.GetName() == subject.Name
}

// headOf has all of a subject that its conditions and Events need.
func headOf(object *sdk.Object) *unstructured.Unstructured {
	fields := gjson.GetManyBytes(object.JSON(), "metadata.generation", "status.conditions")
	conditions, _ := fields[1].Value().([]any)
	for _, entry := range conditions {
		if condition, _ := entry.(map[string]any); condition != nil {
			if generation, isKept := condition["observedGeneration"].(float64); isKept {
				condition["observedGeneration"] = int64(generation)
			}
		}
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": object.APIVersion, "kind": object.Kind, "status": map[string]any{"conditions": conditions},
		"metadata": map[string]any{
			"namespace": object.Namespace, "name": object.Name, "uid": object.UID, "resourceVersion": object.ResourceVersion,
			"generation": fields[0].Int(),
		},
	}}
}
