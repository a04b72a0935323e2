apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: octdr
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: octdr}
