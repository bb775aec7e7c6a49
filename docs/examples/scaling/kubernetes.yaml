# freshet in shards, for Kubernetes 1.28 or later. Name your build of the Containerfile as `image`. From this folder:
#
#   kubectl create secret generic freshet --from-env-file=FILE   # DATABASE_URL, API_TOKEN and LISTEN_TOKEN
#   kubectl create configmap freshet --from-file=freshet.yaml
#   kubectl apply -f kubernetes.yaml

# Gives each shard a name, such as freshet-0.freshet, for webhooks and for Prometheus. That reads /metrics with
# LISTEN_TOKEN as a bearer token.
apiVersion: v1
kind: Service
metadata:
  name: freshet
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A shard in trouble is still scraped.
  selector:
    app.kubernetes.io/name: freshet
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: freshet
spec:
  replicas: 3 # Change it together with the N of FRESHET_SHARD.
  serviceName: freshet
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: freshet
  template:
    metadata:
      labels:
        app.kubernetes.io/name: freshet
    spec:
      terminationGracePeriodSeconds: 30 # Longer than `stop_grace`.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: registry.example.com/freshet:1
          args: [agent, --json]
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
            - {name: FRESHET_SHARD, value: $(POD_INDEX)/3}
            - {name: FRESHET_CONFIG, value: /etc/freshet/freshet.yaml}
            - {name: STATE_FOLDER, value: /var/lib/freshet/state}
          envFrom:
            - secretRef: {name: freshet}
          ports:
            - {name: http, containerPort: 9464}
          # /healthz needs no token, and a failing job doesn't fail it.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/freshet, readOnly: true}
            - {name: state, mountPath: /var/lib/freshet}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: freshet}}
        - {name: tmp, emptyDir: {}}
  # The run log, rotated tokens and work files follow a shard to another node.
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
