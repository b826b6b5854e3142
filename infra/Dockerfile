# From the project's root: docker build -f infra/Dockerfile -t linkcount:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY pipeline pipeline
COPY flows flows
RUN python -m venv /opt/linkcount && /opt/linkcount/bin/pip install --no-cache-dir -c constraints.txt ".[dashboard]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home linkcount && install -d -o linkcount -m 700 /var/cache/numba /certificates
COPY --from=build /opt/linkcount /opt/linkcount
COPY infra/certificates.sh /opt/linkcount/bin/

# Kernels are compiled for one level of processor, so that the cache made here serves every host of that level.
# For Arm, build with --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV PATH=/opt/linkcount/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/numba \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    AWS_EC2_METADATA_DISABLED=true \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false

USER 10001
WORKDIR /home/linkcount
# Numba reads only a cache that it can write, and `docker run --user` may name any user.
RUN linkcount demo --out /tmp/demo --no-prefect && rm -r /tmp/demo && chmod -R a+rwX /var/cache/numba
CMD ["linkcount", "--help"]
