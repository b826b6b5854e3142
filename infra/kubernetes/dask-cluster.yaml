# Plain Deployments, which replace their pods when the image changes. The Dask operator would keep the old ones.
apiVersion: v1
kind: Service
metadata:
  name: linkcount-scheduler
spec:
  type: ClusterIP
  selector: { app.kubernetes.io/name: linkcount-dask-scheduler }
  ports:
    - { name: tcp-comm, port: 8786, targetPort: tcp-comm }
    - { name: http-dashboard, port: 8787, targetPort: http-dashboard }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-scheduler
spec:
  replicas: 1
  strategy: { type: Recreate } # two schedulers would share the workers between them
  selector:
    matchLabels: { app.kubernetes.io/name: linkcount-dask-scheduler }
  template:
    metadata:
      labels: { app.kubernetes.io/name: linkcount-dask-scheduler }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: certificates
          secret: { secretName: linkcount-tls, defaultMode: 288 } # 0440
      containers:
        - name: scheduler
          image: linkcount
          args: [dask, scheduler, --protocol, tls, --port, "8786", --dashboard-address, ":8787"]
          envFrom:
            - configMapRef: { name: linkcount }
          ports:
            - { name: tcp-comm, containerPort: 8786 }
            - { name: http-dashboard, containerPort: 8787 }
          readinessProbe:
            httpGet: { port: http-dashboard, path: /health }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: certificates, mountPath: /certificates, readOnly: true }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dask-worker
spec:
  replicas: 4
  strategy: { type: Recreate } # a run refuses workers of two versions
  selector:
    matchLabels: { app.kubernetes.io/name: linkcount-dask-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: linkcount-dask-worker }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: certificates
          secret: { secretName: linkcount-tls, defaultMode: 288 } # 0440
      containers:
        - name: worker
          image: linkcount
          args: [dask, worker, "tls://linkcount-scheduler:8786", --nthreads=4, --memory-limit=7GiB, --no-dashboard]
          envFrom:
            - configMapRef: { name: linkcount }
            - secretRef: { name: linkcount-storage }
          resources:
            requests: { cpu: "4", memory: 8Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: certificates, mountPath: /certificates, readOnly: true }
