# From the repository's root: docker build -f deploy/Dockerfile --target TARGET -t physdiff-TARGET .
# The targets are orchestrator, diffusion, physics, diffusion-gpu and physics-gpu.

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp physdiff
# A new Docker volume takes its owner from the folder that it is mounted on.
RUN install --directory --owner physdiff --mode 700 \
    /credentials /credentials/orchestrator /credentials/diffusion /credentials/physics
COPY --chmod=644 requirements.txt deploy/probe.py /opt/
COPY --chmod=755 deploy/credentials.sh /opt/
# /tmp is all that a service writes to.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PIP_CONSTRAINT=/opt/requirements.txt PIP_NO_CACHE_DIR=1
EXPOSE 8081 9090
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["python", "/opt/probe.py", "127.0.0.1:8081"]

FROM base AS text-encoder
RUN pip install huggingface-hub
RUN hf download sentence-transformers/all-MiniLM-L6-v2 config.json tokenizer.json model.safetensors \
    --revision 1110a243fdf4706b3f48f1d95db1a4f5529b4d41 --local-dir /opt/text-encoder \
    && chmod -R a+rX /opt/text-encoder

FROM base AS orchestrator
RUN --mount=target=/source pip install "/source[orchestrator,fbx,otel,usd,video]"
USER 10001:10001
EXPOSE 50051
ENTRYPOINT ["physdiff", "serve", "orchestrator", "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

FROM base AS any-diffusion
COPY --from=text-encoder /opt/text-encoder /opt/text-encoder
ENV PHYSDIFF_TEXT_ENCODER=/opt/text-encoder HF_HUB_OFFLINE=1
EXPOSE 50052
ENTRYPOINT ["physdiff", "serve", "diffusion", "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

# torch has a layer of its own, which outlasts changes to the source.
FROM any-diffusion AS diffusion
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch
RUN --mount=target=/source pip install "/source[diffusion,otel]"
USER 10001:10001

# PyPI's torch brings the CUDA libraries.
FROM any-diffusion AS diffusion-gpu
RUN pip install torch
RUN --mount=target=/source pip install "/source[diffusion,otel]"
USER 10001:10001

FROM base AS any-physics
EXPOSE 50053
ENTRYPOINT ["physdiff", "serve", "physics", "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

FROM any-physics AS physics
RUN --mount=target=/source pip install "/source[physics,otel]"
USER 10001:10001

FROM any-physics AS physics-gpu
RUN pip install torch
RUN --mount=target=/source pip install "/source[gpu,otel]"
USER 10001:10001
