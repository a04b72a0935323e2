# Left out of kustomization.yaml, so that applying it never resets the real keys.
# The server refuses to start while this is empty.
apiVersion: v1
kind: Secret
metadata:
  name: octdr
type: Opaque
stringData:
  api-keys: ""
