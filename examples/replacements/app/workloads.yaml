apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: docker.io/example/shop:1.10
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: worker-mail
spec:
  selector:
    matchLabels: {app: worker-mail}
  template:
    metadata:
      labels: {app: worker-mail}
    spec:
      containers:
      - name: app
        image: unset # copied from web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-legacy
  labels: {pinned: "true"}
spec:
  selector:
    matchLabels: {app: worker-legacy}
  template:
    metadata:
      labels: {app: worker-legacy}
    spec:
      containers:
      - name: app
        image: registry.example.com/shop:0.9
