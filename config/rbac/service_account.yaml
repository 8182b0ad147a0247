apiVersion: v1
kind: ServiceAccount
metadata:
  name: renderplan-controller
  namespace: renderplan-system
