apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  region: eu-west-1
  app.properties: |
    cache.seconds=60
  local.properties: |
    cache.seconds=0
