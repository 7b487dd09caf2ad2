apiVersion: apps/v1
kind: Deployment
metadata:
  name: earwitness
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    spec:
      # The drain delay and the shutdown deadline fit in it.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7373
        runAsGroup: 7373
        fsGroup: 7373
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: earwitness }
      containers:
        - name: daemon
          image: earwitness
          env:
            - name: EARWITNESSD_STORE
              valueFrom:
                secretKeyRef: { name: earwitness-store, key: url }
            - { name: EARWITNESSD_KEY_FILE, value: /secrets/store/key }
            - { name: EARWITNESSD_TLS_CERT, value: /secrets/tls/tls.crt }
            - { name: EARWITNESSD_TLS_KEY, value: /secrets/tls/tls.key }
            - { name: EARWITNESSD_LISTEN, value: "0.0.0.0:7373" }
            - { name: EARWITNESSD_HTTP_LISTEN, value: "0.0.0.0:7380" }
            - { name: EARWITNESSD_PROFILE, value: server }
            # The profile would count the node's cores.
            - name: EARWITNESSD_WORKERS
              valueFrom:
                resourceFieldRef: { resource: requests.cpu }
            # It serves on, not ready, while its address leaves the services.
            - { name: EARWITNESSD_DRAIN_DELAY, value: 5s }
          ports:
            - { name: grpc, containerPort: 7373 }
            - { name: https, containerPort: 7380 }
          # The kubelet's gRPC probes cannot speak TLS.
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # It holds while the database is away, which a restart would not mend.
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 3Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /secrets/store, readOnly: true }
            - { name: tls, mountPath: /secrets/tls, readOnly: true }
      volumes:
        - name: store
          secret:
            secretName: earwitness-store
            items: [{ key: key, path: key }]
            defaultMode: 288 # 0440
        - name: tls
          secret:
            secretName: earwitness-tls
            defaultMode: 288
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: earwitness
spec:
  maxUnavailable: 1
  # While the database is away no daemon is ready, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: earwitness }
