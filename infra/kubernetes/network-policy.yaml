# Only this namespace's pods may reach the cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: linkcount
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
