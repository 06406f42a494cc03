# Five pods, three of them labelled foo=bar.
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: {app: web, foo: bar}
spec:
  containers:
    - name: app
      image: app:1
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  labels: {app: web, foo: bar}
spec:
  containers:
    - name: app
      image: app:1
---
apiVersion: v1
kind: Pod
metadata:
  name: web-2
  labels: {app: web, foo: bar}
spec:
  containers:
    - name: app
      image: app:1
---
apiVersion: v1
kind: Pod
metadata:
  name: web-3
  labels: {app: web}
spec:
  containers:
    - name: app
      image: app:1
---
apiVersion: v1
kind: Pod
metadata:
  name: web-4
  labels: {app: web}
spec:
  containers:
    - name: app
      image: app:1
