# Prefect on PostgreSQL, a Prefect worker, a Dask scheduler with two workers over TLS, and S3 storage.
# See docs/deployment.md. There are no default passwords, and ports are published on loopback only.
name: linkcount

x-linkcount: &linkcount
  image: linkcount:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in infra/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in infra/.env}

x-storage: &storage
  <<: *keys
  AWS_ENDPOINT_URL: http://storage:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-tls: &tls
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /certificates/tls.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /certificates/tls.key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /certificates/tls.crt
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /certificates/tls.key
  # TLS does not cover Dask's web pages, so those that serve logs are left out.
  DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: "['distributed.http.health', 'distributed.http.statics']"
  DASK_DISTRIBUTED__WORKER__HTTP__ROUTES: "['distributed.http.health']"

services:
  certificates:
    <<: *linkcount
    build: { context: .., dockerfile: infra/Dockerfile }
    restart: "no"
    command: [certificates.sh, /certificates]
    volumes: ["certificates:/certificates"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *linkcount
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: linkcount:${PREFECT_PASSWORD:?set it in infra/.env}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/linkcount/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway asks for keys, so the other parts listen inside the container alone.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["storage:/data"]

  bucket:
    <<: *linkcount
    restart: on-failure
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('linkcount', exist_ok=True)"]
    environment: *storage
    depends_on: [storage]

  dask-scheduler:
    <<: *linkcount
    command: [dask, scheduler, --protocol, tls, --host, 0.0.0.0, --port, "8786", --dashboard-address, "0.0.0.0:8787"]
    environment: *tls
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["certificates:/certificates:ro"]
    depends_on:
      certificates: { condition: service_completed_successfully }

  dask-worker:
    <<: *linkcount
    command:
      - dask
      - worker
      - tls://dask-scheduler:8786
      - --nthreads=${WORKER_THREADS:-2}
      - --memory-limit=${WORKER_MEMORY:-4GB}
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    environment:
      <<: [*tls, *storage]
    volumes: ["certificates:/certificates:ro"]
    deploy: { replicas: 2 }
    depends_on: [dask-scheduler]

  prefect-worker:
    <<: *linkcount
    command: [prefect, worker, start, --type, process, --pool, linkcount]
    environment:
      <<: [*tls, *storage]
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: linkcount:${PREFECT_PASSWORD:?}
      DASK_DISTRIBUTED__DASHBOARD__LINK: http://127.0.0.1:8787/status
    volumes: ["certificates:/certificates:ro"]
    depends_on:
      prefect: { condition: service_healthy }
      dask-scheduler: { condition: service_started }

volumes:
  certificates:
  postgres:
  storage:
