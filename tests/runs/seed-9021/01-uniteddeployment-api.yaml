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
    subsets:
    - name: a
    - name: b
