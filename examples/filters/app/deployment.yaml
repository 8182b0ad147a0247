apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  labels:
    helm.sh/chart: cart-2.4.0
    freeze: "true"
spec:
  replicas: 1
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
      - name: app
        image: registry.example.com/cart:2.4.0
        args: [--port=8080]
        resources:
          limits: {memory: 256Mi}
      - name: debugger
        image: registry.example.com/debugger:1.0.0
