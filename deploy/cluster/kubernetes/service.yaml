# Headless, so that its name gives every ready daemon, and a client chooses among them.
apiVersion: v1
kind: Service
metadata:
  name: earwitness
spec:
  clusterIP: None
  ports:
    - { name: grpc, port: 7373, targetPort: grpc }
---
# HTTP clients cannot choose among the addresses of a name, so this one chooses for them.
apiVersion: v1
kind: Service
metadata:
  name: earwitness-http
spec:
  ports:
    - { name: https, port: 7380, targetPort: https }
