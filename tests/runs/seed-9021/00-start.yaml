apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: a-1
    topology.kubernetes.io/zone: a
  name: a-1
---
apiVersion: policy.kruise.io/v1alpha1
kind: PodUnavailableBudget
metadata:
  name: api
  namespace: shop
spec:
  selector:
    matchLabels:
      app: api
---
apiVersion: apps.kruise.io/v1alpha1
kind: UnitedDeployment
metadata:
  name: api
  namespace: shop
spec:
  selector:
    matchLabels:
      app: api
  template:
    advancedStatefulSetTemplate:
      spec:
        selector:
          matchLabels:
            app: api
        template:
          metadata:
            labels:
              app: api
          spec:
            containers:
            - image: app:1
              name: app
  topology:
    scheduleStrategy:
      type: Adaptive
    subsets:
    - name: a
      patch:
        metadata:
          labels:
            place: first
    - name: b
