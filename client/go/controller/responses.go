package controller

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// patchStep is an operation of a JSON Patch.
type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patchedWith takes the steps of a JSON Patch, of any type that encodes as one.
func patchedWith[Step any](request admission.Request, steps []Step) admission.Response {
	if len(steps) == 0 {
		return admission.Allowed("")
	}
	patch, err := json.Marshal(steps)
	if err != nil {
		return failed(request, "encode the patch", err)
	}
	return patched(patch)
}

func patched(patch []byte) admission.Response {
	response := admission.Allowed("")
	if len(patch) > 0 {
		response.Patch, response.PatchType = patch, ptr.To(admissionv1.PatchTypeJSONPatch)
	}
	return response
}

// failed refuses a request. Only its sender is told what is wrong with an object, as that may quote the object.
func failed(request admission.Request, task string, err error) admission.Response {
	code, logged := int32(http.StatusServiceUnavailable), firstLine(err.Error())
	if status.Code(err) == codes.InvalidArgument {
		code, logged = http.StatusBadRequest, "the planner found an object invalid"
	}
	slog.Warn("refused an admission", "kind", request.Kind.Kind, "namespace", request.Namespace, "name", request.Name,
		"task", task, "error", logged)
	return admission.Errored(code, fmt.Errorf("podplan cannot %s: %s", task, printable(messageOf(err))))
}
