package rules

import (
	"fmt"
	"regexp"
	"strconv"

	registration "k8s.io/api/admissionregistration/v1"
)

// The fence is the chart's admission policy that keeps OpenKruise's controller off adopted workloads. The chart says what
// a write is about, and this file which workloads are adopted: one validation for each. The command line reads their
// messages too.

const (
	// ManagedLabel asks podplan to adopt a workload, with the value "true".
	ManagedLabel = "podplan/managed"
	// FenceProbe is the name of the Lease whose dry run the fence denies, and the uid of its owner.
	FenceProbe = "podplan-fence"

	running, leaving = "runs", "is handing back"
)

var (
	fencedMessage = regexp.MustCompile(`^podplan (` + running + `|` + leaving + `) (\w+) ([^/]+)/(\S+), (\S+)$`)
	probeMessage  = regexp.MustCompile(`podplan's fence, revision (\d+)`)
)

// Fenced is a workload that OpenKruise may not write for.
type Fenced struct {
	Kind, Namespace, Name, UID string
	// Claims are the names of its claim templates. The claims of ordinals have no owner, and are known by their names.
	Claims []string
	// IsLeaving means that podplan has stopped running it.
	IsLeaving bool
}

// Validation denies the writes for this workload.
func (f Fenced) Validation() registration.Validation {
	keys, state := []string{f.UID, f.Namespace + "/pods/" + f.Name}, running
	for _, claim := range f.Claims {
		keys = append(keys, f.Namespace+"/claims/"+claim+"-"+f.Name)
	}
	if f.IsLeaving {
		state = leaving
	}
	return denial(keys, fmt.Sprintf("podplan %s %s %s/%s, %s", state, f.Kind, f.Namespace, f.Name, f.UID))
}

// FencedBy reads a validation's message, which has all but the claims.
func FencedBy(validation registration.Validation) (Fenced, bool) {
	parts := fencedMessage.FindStringSubmatch(validation.Message)
	if parts == nil {
		return Fenced{}, false
	}
	return Fenced{IsLeaving: parts[1] == leaving, Kind: parts[2], Namespace: parts[3], Name: parts[4], UID: parts[5]}, true
}

// ProbeValidation denies the probe as a workload's validation would, and tells which revision of the policy is in force.
func ProbeValidation(revision int64) registration.Validation {
	return denial([]string{FenceProbe}, fmt.Sprint("podplan's fence, revision ", revision))
}

// FenceRevision finds the revision in the probe's validation or its denial. It is 0 if there is none.
func FenceRevision(text string) (revision int64) {
	if parts := probeMessage.FindStringSubmatch(text); parts != nil {
		revision, _ = strconv.ParseInt(parts[1], 10, 64)
	}
	return revision
}

func denial(keys []string, message string) registration.Validation {
	return registration.Validation{Expression: "!variables.keys.exists(key, key in " + list(keys) + ") || variables.isOthers", Message: message}
}
