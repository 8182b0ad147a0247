apiVersion: v1
kind: Service
metadata:
  name: renderplan-webhook
  namespace: renderplan-system
  labels:
    app.kubernetes.io/name: renderplan
spec:
  # Every replica of every shard can take a webhook for any plan.
  selector:
    app.kubernetes.io/name: renderplan
  ports:
  - {name: http, port: 80, targetPort: webhook}
