package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	pb "podplan/podplanv1"
	"podplan/sdk"
)

var fleetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Fleet"}

// fleet is a number of pods that run one version of an image. The version serves as the revision.
type fleet struct {
	Spec struct {
		Replicas                 uint32
		Repository, Version      string
		MaxSurge, MaxUnavailable intstr.IntOrString
	}
}

var fleetForm = sdk.FactsForm{
	Facts: func(subject *sdk.Object) (*pb.UpdateFacts, error) {
		var f fleet
		err := subject.Into(&f)
		return &pb.UpdateFacts{
			Replicas: &f.Spec.Replicas, UpdateRevision: f.Spec.Version,
			MaxSurge: f.Spec.MaxSurge.String(), MaxUnavailable: f.Spec.MaxUnavailable.String(),
		}, err
	},
	NewPod: func(subject *sdk.Object, creation *pb.Creation) (*corev1.Pod, error) {
		var f fleet
		err := subject.Into(&f)
		container := corev1.Container{Name: "main", Image: f.Spec.Repository + ":" + creation.GetRevision()}
		return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}, err
	},
	Status: func(_ *sdk.Object, plan *pb.Plan) map[string]any {
		return map[string]any{"summary": plan.GetSummary(), "updatedAvailable": plan.GetBudget().GetUpdatedAvailable()}
	},
}
