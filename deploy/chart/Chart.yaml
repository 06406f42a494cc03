apiVersion: v2
name: podplan
description: The podplan planner, and the controller that runs CloneSets, SidecarSets, WorkloadSpreads and Rollouts with it
type: application
version: 0.1.0
appVersion: 0.1.0
# gRPC probes, and unhealthyPodEvictionPolicy.
kubeVersion: ">=1.27.0-0"
