# A new sidecar image. The pods restart in the order labelled, plain, labelled, plain, labelled.
apiVersion: apps.kruise.io/v1alpha1
kind: SidecarSet
metadata:
  name: log
spec:
  selector:
    matchLabels:
      app: web
  updateStrategy:
    maxUnavailable: 1
    scatterStrategy:
      - key: foo
        value: bar
  containers:
    - name: log
      image: log:2
      podInjectPolicy: BeforeAppContainer
      volumeMounts:
        - name: logs
          mountPath: /var/log
  volumes:
    - name: logs
      emptyDir: {}
