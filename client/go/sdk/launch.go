package sdk

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	pb "podplan/podplanv1"
)

// How a pod asks for its containers to start in order.
const (
	LaunchAnnotation = "apps.kruise.io/container-launch-priority"
	LaunchOrdered    = "Ordered"
	LaunchVariable   = "KRUISE_CONTAINER_PRIORITY"
)

// OrdersLaunches tells whether pods get a launch order with these options.
func OrdersLaunches(options map[string]string) bool {
	return strings.EqualFold(options["launch-priority"], "true")
}

// asksForOrder tells whether PlanInjection may change a pod that no SidecarSet selects.
func (a *Admitter) asksForOrder(pod *pb.Admission) bool {
	// headOf has reported a pod that cannot be read.
	text, _ := Bytes(pod.GetPod())
	isNamed := bytes.Contains(text, []byte(LaunchVariable)) || bytes.Contains(text, []byte("container-launch-priority"))
	return isNamed && OrdersLaunches(a.config.Options) && gjson.GetBytes(text, "spec.containers.#").Int() > 1
}
