apiVersion: apps/v1
kind: Deployment
metadata:
  name: octdr
  labels: {app: octdr}
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app: octdr}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: octdr}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # Links would set OCTDR_PORT to "tcp://...", because the Service is named octdr.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: octdr}
      containers:
        - name: octdr
          image: octdr
          env:
            - name: OCTDR_API_KEYS
              valueFrom:
                secretKeyRef: {name: octdr, key: api-keys}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            # The CPU limit sets the number of workers.
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
          lifecycle:
            # Keep listening until every proxy has dropped this pod.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
