# Runs each flow as a process in this pod, so it needs no rights in the cluster. The heavy work goes to Dask.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefect-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: linkcount-prefect-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: linkcount-prefect-worker }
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
          args: [prefect, worker, start, --type, process, --pool, linkcount]
          envFrom:
            - configMapRef: { name: linkcount }
            - secretRef: { name: linkcount-storage }
            - secretRef: { name: linkcount-prefect }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: certificates, mountPath: /certificates, readOnly: true }
