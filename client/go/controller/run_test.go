package controller

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"podplan/podplanv1"
)

func TestASharedRequestKeepsTheReasonOfAFailureAndNotItsWords(t *testing.T) {
	failed := func(message string) proto.Message {
		return &podplanv1.PlanUpdateRequest{Failures: []*podplanv1.Failure{{StatusReason: "Invalid", Message: message}}}
	}
	request := failed(`env[0].value: "hunter2" is invalid`)
	maskFailures(request)
	if !proto.Equal(request, failed("masked")) {
		t.Errorf("got %v", request)
	}
}
