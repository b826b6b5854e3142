apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: linkcount
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes: &volumes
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
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts: &mounts
            - { name: certificates, mountPath: /certificates, readOnly: true }
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: linkcount
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard }
  worker:
    replicas: 4
    spec:
      automountServiceAccountToken: false
      securityContext: *user
      volumes: *volumes
      containers:
        - name: worker
          image: linkcount
          args:
            - dask
            - worker
            - tls://linkcount-scheduler:8786
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=4
            - --memory-limit=7GiB
            - --no-dashboard
          envFrom:
            - configMapRef: { name: linkcount }
            - secretRef: { name: linkcount-storage }
          resources:
            requests: { cpu: "4", memory: 8Gi }
            limits: { memory: 8Gi }
          securityContext: *unprivileged
          volumeMounts: *mounts
