apiVersion: v1
kind: Service
metadata:
  name: octdr
  labels: {app: octdr}
spec:
  selector: {app: octdr}
  ports:
    - {name: http, port: 8000, targetPort: http}
