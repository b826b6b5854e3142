# A Dask cluster and a Prefect worker. Needs a Prefect server, an object store, and the three secrets that
# docs/deployment.md makes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: linkcount
resources:
  - settings.yaml
  - dask-cluster.yaml
  - prefect-worker.yaml
  - network-policy.yaml
images:
  - name: linkcount
    newName: linkcount # where you pushed the image
    newTag: 0.1.0
