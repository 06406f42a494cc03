apiVersion: v2
name: podplan
description: The podplan planner, and the controller that runs OpenKruise's workloads, sidecars, budgets and Rollouts with it
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy, and match conditions for webhooks.
kubeVersion: ">=1.30.0-0"
