apiVersion: v1
kind: ConfigMap
metadata:
  name: linkcount
data:
  AWS_EC2_METADATA_DISABLED: "true"
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /certificates/tls.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /certificates/tls.key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /certificates/tls.key
  DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: "['distributed.http.health', 'distributed.http.statics']"
  DASK_DISTRIBUTED__WORKER__HTTP__ROUTES: "['distributed.http.health']"
  DASK_DISTRIBUTED__DASHBOARD__LINK: http://127.0.0.1:8787/status # through `kubectl port-forward`
