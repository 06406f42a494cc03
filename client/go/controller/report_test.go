package controller

import (
	"context"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"

	"podplan/podplanv1"
)

// reporting is a reporter with one subject, whose schema "keeps", "prunes" or "refuses" conditions, or which always
// "conflicts".
type reporting struct {
	reporter
	subject     unstructured.Unstructured
	recorded    *record.FakeRecorder
	writes      int
	patchStatus func(context.Context, *unstructured.Unstructured, []byte) error
}

func newReporting(t *testing.T, behaviour string) *reporting {
	r := &reporting{recorded: record.NewFakeRecorder(100)}
	stored := []byte(`{"kind":"CloneSet","metadata":{"name":"web","uid":"1","generation":1},"status":{"conditions":[{"type":"Other"}]}}`)
	if err := r.subject.UnmarshalJSON(stored); err != nil {
		t.Fatal(err)
	}
	r.events = r.recorded
	r.patchStatus = func(_ context.Context, answer *unstructured.Unstructured, patch []byte) (err error) {
		r.writes++
		switch behaviour {
		case "refuses":
			return apierrors.NewInvalid(schema.GroupKind{}, "web", nil)
		case "conflicts":
			return apierrors.NewConflict(schema.GroupResource{}, "web", nil)
		case "keeps":
			if stored, err = jsonpatch.MergePatch(stored, patch); err != nil {
				return err
			}
		}
		err = answer.UnmarshalJSON(stored)
		r.subject = *answer
		return err
	}
	return r
}

func (r *reporting) at(t *testing.T, second int64, current standing) time.Duration {
	t.Helper()
	again, err := r.report(t.Context(), shown{Unstructured: &r.subject, patchStatus: r.patchStatus}, current, nil, time.Unix(1_800_000_000+second, 0))
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func stuckOn(message string) standing {
	return standingOfPlan(&podplanv1.Plan{Verdict: podplanv1.Verdict_VERDICT_STUCK, Summary: "1 of 3", Waits: []*podplanv1.Wait{
		{Code: podplanv1.ReasonCode_REASON_CODE_OPERATION_FAILED, Message: message},
	}})
}

func TestAStandingIsToldOnceWhateverTheSchema(t *testing.T) {
	for _, behaviour := range []string{"keeps", "prunes", "refuses"} {
		r := newReporting(t, behaviour)
		for second := range int64(100) {
			r.at(t, second, stuckOn("quota"))
		}
		if r.writes != 1 || len(r.recorded.Events) != 1 || <-r.recorded.Events != "Warning Stuck 1 of 3; quota" {
			t.Errorf("%s: %d writes, %d more Events", behaviour, r.writes, len(r.recorded.Events))
		}
		if r.at(t, 1801, stuckOn("quota")); len(r.recorded.Events) != 1 {
			t.Errorf("%s: the Event is left to expire", behaviour)
		}
	}
}

func TestNewNumbersWaitButANewVerdictDoesNot(t *testing.T) {
	r := newReporting(t, "keeps")
	r.at(t, 0, stuckOn("attempt 1"))
	if again := r.at(t, 1, stuckOn("attempt 2")); again != 4*time.Second || r.writes != 1 {
		t.Errorf("again in %v, after %d writes", again, r.writes)
	}
	if r.at(t, 5, stuckOn("attempt 2")); !shows(&r.subject, stuckOn("attempt 2")) {
		t.Errorf("the last wording is lost: %v", r.subject)
	}
	r.at(t, 6, standingOfError(status.Error(codes.InvalidArgument, "spec.replicas must be a number")))
	conditions := storedConditions(&r.subject)
	if ours, position := findCondition(conditions, plannedCondition); len(conditions) != 5 || position != 1 || ours["reason"] != "Invalid" || ours["status"] != "False" {
		t.Errorf("conditions: %v", conditions)
	}
}

func TestTheLogQuotesNoObject(t *testing.T) {
	for _, current := range []standing{stuckOn("value hunter2"), standingOfError(status.Error(codes.InvalidArgument, "hunter2"))} {
		if strings.Contains(current.loggable(), "hunter2") {
			t.Errorf("logged: %s", current.loggable())
		}
	}
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	const (
		written = "zone \x1b[2Jé\r\u009b\u202e\x00 'a' \"b\""
		spelt   = `zone \x1b[2Jé\r\u009b\u202e\x00 'a' "b"`
	)
	r := newReporting(t, "keeps")
	if _, err := r.report(t.Context(), shown{Unstructured: &r.subject, patchStatus: r.patchStatus}, stuckOn(written), []*podplanv1.Reason{{Message: written}}, time.Now()); err != nil {
		t.Fatal(err)
	}
	for place, text := range map[string]any{
		"a warning": <-r.recorded.Events, "an Event": <-r.recorded.Events, "the condition": storedCondition(&r.subject)["message"],
		"an error": standingOfError(status.Error(codes.InvalidArgument, written)).message,
	} {
		if !strings.HasSuffix(text.(string), spelt) {
			t.Errorf("%s: %q", place, text)
		}
	}
}

func TestAConditionThatKeepsConflictingIsBackedOff(t *testing.T) {
	r := newReporting(t, "conflicts")
	var delays []time.Duration
	for second := range int64(11) {
		delays = append(delays, r.at(t, second, standing{reason: reasonDone}))
	}
	if delays[0] != 200*time.Millisecond || delays[3] != 1600*time.Millisecond || delays[10] != time.Minute {
		t.Errorf("got %v", delays)
	}
}
