package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"podplan/internal/testplanner"
)

// Each row checks the planner's answers, so a row that has stopped doing its work fails here.
func TestEveryRowDoesTheWorkThatItIsNamedFor(t *testing.T) {
	b := &bench{ctx: t.Context(), program: testplanner.Program(t), wanted: regexp.MustCompile(""), progress: io.Discard}
	if err := b.measure([]int{100}); err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	b.print(&report)
	for _, row := range []string{"CloneSet, ordered", "SidecarSet", "Facts, ordered", "Injection", "Small Facts calls", "among 1000 sets", "A StatefulSet of", "A DaemonSet of"} {
		if !strings.Contains(report.String(), row) {
			t.Errorf("no row %q in:\n%s", row, report.String())
		}
	}
}
