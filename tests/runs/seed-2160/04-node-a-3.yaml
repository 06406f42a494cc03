apiVersion: v1
kind: Node
metadata:
  labels:
    topology.kubernetes.io/zone: a
  name: a-3
