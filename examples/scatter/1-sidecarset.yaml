# A log sidecar that is upgraded one pod at a time, with the foo=bar pods spaced out.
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
      image: log:1
      podInjectPolicy: BeforeAppContainer
      volumeMounts:
        - name: logs
          mountPath: /var/log
  volumes:
    - name: logs
      emptyDir: {}
