package controller

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"podplan/podplanv1"
)

const maxLoggedOperations = 20

type subjectName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (n subjectName) String() string {
	return n.Kind + "/" + cmp.Or(n.Namespace, "-") + "/" + n.Name
}

// journalEntry is a subject's last plan, without the bodies of its operations.
type journalEntry struct {
	subjectName
	PlannedAt  time.Time          `json:"plannedAt"`
	Verdict    string             `json:"verdict"`
	Message    string             `json:"message"`
	Waits      []string           `json:"waits,omitempty"`
	Warnings   []string           `json:"warnings,omitempty"`
	Operations []journalOperation `json:"operations"`

	budget *podplanv1.Budget
}

type journalOperation struct {
	Action       string `json:"action"`
	Code         string `json:"code"`
	Reason       string `json:"reason"`
	Housekeeping bool   `json:"housekeeping,omitempty"`
}

// journal keeps each subject's last plan for /plans, and logs what is new in it.
type journal struct {
	mutex   sync.Mutex
	entries map[subjectName]journalEntry
}

// record takes a nil plan where there was an error in its place.
func (j *journal) record(name subjectName, current standing, plan *podplanv1.Plan, isPerformed bool) {
	entry := newJournalEntry(name, current, plan)
	j.mutex.Lock()
	last := j.entries[name]
	j.entries[name] = entry
	j.mutex.Unlock()

	if last.Verdict != entry.Verdict || last.Message != entry.Message {
		slog.Info("planned", "subject", name.String(), "verdict", entry.Verdict, "message", current.loggable())
	}
	verb := "operation"
	if !isPerformed {
		verb = "would"
		if slices.Equal(last.Operations, entry.Operations) {
			return
		}
	}
	logged := 0
	for _, operation := range entry.Operations {
		attributes := []any{"subject", name.String(), "action", operation.Action, "code", operation.Code}
		if isPerformed && operation.Housekeeping || logged == maxLoggedOperations {
			slog.Debug(verb, attributes...)
			continue
		}
		logged++
		slog.Info(verb, append(attributes, "planned", len(entry.Operations))...)
	}
}

func newJournalEntry(name subjectName, current standing, plan *podplanv1.Plan) journalEntry {
	entry := journalEntry{
		subjectName: name, PlannedAt: time.Now().UTC(), Verdict: current.reason, Message: current.message,
		Operations: make([]journalOperation, 0, len(plan.GetOperations())), budget: plan.GetBudget(),
	}
	for _, wait := range plan.GetWaits() {
		entry.Waits = append(entry.Waits, describeWait(wait))
	}
	for _, warning := range plan.GetWarnings() {
		entry.Warnings = append(entry.Warnings, printable(warning.GetMessage()))
	}
	for _, operation := range plan.GetOperations() {
		verb := strings.ToLower(strings.TrimPrefix(operation.GetVerb().String(), "VERB_"))
		target := subjectName{operation.GetKind(), operation.GetNamespace(), operation.GetName()}
		entry.Operations = append(entry.Operations, journalOperation{
			Action:       strings.TrimSpace(fmt.Sprint(verb, " ", target, " ", operation.GetSubresource())),
			Code:         strings.TrimPrefix(operation.GetReason().GetCode().String(), "REASON_CODE_"),
			Reason:       printable(operation.GetReason().GetMessage()),
			Housekeeping: operation.GetHousekeeping(),
		})
	}
	return entry
}

func (j *journal) forget(name subjectName) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	delete(j.entries, name)
}

func (j *journal) list() []journalEntry {
	j.mutex.Lock()
	entries := slices.AppendSeq([]journalEntry{}, maps.Values(j.entries))
	j.mutex.Unlock()
	slices.SortFunc(entries, func(a, b journalEntry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return entries
}
