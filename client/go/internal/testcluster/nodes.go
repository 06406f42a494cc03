package testcluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

type node struct {
	zone string
	cpus int64
	// clockSkew is added to every time that the node reports.
	clockSkew time.Duration
}

// One node is larger, so that a pod which outgrows its node has somewhere to go.
var nodes = map[string]node{
	"a-1": {zone: "a", cpus: 64, clockSkew: -90 * time.Second},
	"a-2": {zone: "a", cpus: 64, clockSkew: 2 * time.Second},
	"b-1": {zone: "b", cpus: 64, clockSkew: 90 * time.Second},
	"b-2": {zone: "b", cpus: 256, clockSkew: -2 * time.Second},
}

func (n node) now() metav1.Time { return metav1.NewTime(time.Now().Add(n.clockSkew)) }

func (n node) capacity() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(n.cpus, resource.DecimalSI),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("3000"),
	}
}

func (n node) register(ctx context.Context, client kubernetes.Interface, name string) error {
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: n.zone},
		},
		Status: corev1.NodeStatus{
			Capacity:    n.capacity(),
			Allocatable: n.capacity(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	all := client.CoreV1().Nodes()
	if _, err := all.Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return err
	}
	// Admission taints every new node as not ready.
	_, err := all.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}
