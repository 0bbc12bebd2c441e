# Two JobManagers, which create their own workers. docs/kubernetes.md says how to apply this.
# It needs the image "millrace" (named twice below) and the Secrets millrace-etcd, millrace-s3, millrace-cluster and millrace-login.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-jobmanager
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-worker
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: millrace-jobmanager
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: millrace-jobmanager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: millrace-jobmanager
subjects:
  - kind: ServiceAccount
    name: millrace-jobmanager
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: millrace-worker
data:
  pod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata:
      labels: {app.kubernetes.io/name: millrace, app.kubernetes.io/component: taskmanager}
    spec:
      serviceAccountName: millrace-worker
      # The variables that a Service would add start with MILLRACE_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: taskmanager
          image: millrace
          args: [taskmanager, --memory=1GB]
          env:
            - {name: MILLRACE_JOBMANAGER, value: "millrace:6123"}
            - {name: MILLRACE_RPC, value: ":6122"}
            - {name: MILLRACE_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          envFrom:
            - secretRef: {name: millrace-s3}
            - secretRef: {name: millrace-cluster}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {memory: 3Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: millrace-jobmanager
spec:
  replicas: 2
  # A standby is never ready, so a rolling update would wait for ever.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: millrace, app.kubernetes.io/component: jobmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: millrace, app.kubernetes.io/component: jobmanager}
    spec:
      serviceAccountName: millrace-jobmanager
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: millrace, app.kubernetes.io/component: jobmanager}
      containers:
        - name: jobmanager
          image: millrace
          args:
            - jobmanager
            - --listen=:5433
            - --http=:8081
            - --rpc=:6123
            - --provider=kubernetes
            - --kubernetes-pod-template=/etc/millrace/pod.yaml
            - --worker-slots=2
            - --max-workers=16
          envFrom:
            - secretRef: {name: millrace-etcd}
            - secretRef: {name: millrace-login}
            - secretRef: {name: millrace-s3}
            - secretRef: {name: millrace-cluster}
          # Only the leader is ready, so the Service leads to it alone.
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            periodSeconds: 1
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 10
            timeoutSeconds: 2
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: worker, mountPath: /etc/millrace}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: worker, configMap: {name: millrace-worker}}
---
apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  selector: {app.kubernetes.io/name: millrace, app.kubernetes.io/component: jobmanager}
  ports:
    - {name: sql, port: 5433}
    - {name: http, port: 8081}
    - {name: rpc, port: 6123}
---
# Only the cluster's own pods may reach its RPC ports, and only pods of this namespace SQL and HTTP.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: millrace
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: millrace}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: millrace}
    - from:
        - podSelector: {}
      ports: [{port: 5433}, {port: 8081}]
