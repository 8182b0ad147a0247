# The shopping cart. It keeps no state, so any number of replicas will do.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      containers:
      - name: cart
        image: registry.example.com/shop/cart:1.0.0
        ports:
        - name: http
          containerPort: 8080
        env:
        - name: REGION
          value: local # kpt-set: ${region}
        - name: GUEST_CHECKOUT
          value: "on" # quoted, or YAML would read a boolean
        envFrom:
        - configMapRef:
            name: cart-config
        resources:
          # No CPU limit: throttling shows as slow checkouts.
          requests:
            cpu: 100m
            memory: 128Mi
