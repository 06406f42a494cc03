apiVersion: apps.kruise.io/v1beta1
kind: SidecarSet
metadata:
  labels:
    apps.kruise.io/sidecarset-custom-version: v1
  name: proxy
spec:
  containers:
  - image: localhost:5000/team/proxy:2
    name: proxy
    podInjectPolicy: AfterAppContainer
  initContainers:
  - image: setup:1
    name: proxy-setup
  injectionStrategy:
    revision:
      customVersion: first
      policy: Partial
  patchPodMetadata:
  - annotations:
      proxy-note: one
    patchPolicy: Overwrite
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      team: shop
  updateStrategy:
    partition: 50%
    selector:
      matchLabels:
        role: leader
