apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  app.json: |
    {
        "database": {"host": "localhost", "port": 5432},
        "sampleRate": 1.0
    }
