# From the repository's root: docker build -f deploy/Dockerfile --target TARGET -t physdiff-TARGET .
# The targets are orchestrator, diffusion, physics, diffusion-gpu and physics-gpu.

# Debian with Python 3.11, pip and OpenSSL. An image of your own can also name your mirrors and authorities.
ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp physdiff
# A new Docker volume takes its owner from the folder that it is mounted on.
RUN install --directory --owner physdiff --mode 700 \
    /credentials /credentials/orchestrator /credentials/diffusion /credentials/physics
# Python's image has no bytecode, and a read-only container would compile the standard library at every start.
RUN python3 -c "import compileall, re, sysconfig; \
    compileall.compile_dir(sysconfig.get_path('stdlib'), rx=re.compile('/(tests?|site-packages)/'), quiet=2)"
RUN python3 -m venv --without-pip /opt/venv
COPY --chmod=644 requirements.txt deploy/probe.py /opt/
COPY --chmod=755 deploy/credentials.sh deploy/install.sh deploy/precompiled.sh /opt/
# The project with no code in it. Each image installs its libraries through this, in a layer that outlasts the source.
COPY --chmod=644 pyproject.toml LICENSE /opt/outline/
COPY --chmod=644 core/physdiff/__init__.py /opt/outline/core/physdiff/
RUN touch /opt/outline/README.md
# /tmp is all that a service writes to.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PATH=/opt/venv/bin:$PATH
EXPOSE 8081 9090
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["python", "/opt/probe.py", "127.0.0.1:8081"]

FROM base AS project
COPY . /source
RUN /opt/install.sh --no-deps /source

FROM base AS text-encoder
ARG HF_ENDPOINT=https://huggingface.co
ARG HF_HUB_DISABLE_XET=0
RUN /opt/install.sh huggingface-hub
RUN hf download sentence-transformers/all-MiniLM-L6-v2 config.json tokenizer.json model.safetensors \
    --revision 1110a243fdf4706b3f48f1d95db1a4f5529b4d41 --local-dir /opt/text-encoder \
    && chmod -R a+rX /opt/text-encoder

FROM base AS cpu-torch
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
RUN /opt/install.sh --no-deps --index-url "$TORCH_INDEX" torch
RUN strip --strip-unneeded /opt/venv/lib/python3*/site-packages/torch/lib/libtorch_cpu.so

FROM base AS orchestrator
RUN /opt/install.sh "/opt/outline[orchestrator,fbx,otel,usd,video]"
COPY --from=project /opt/venv /opt/venv
USER 10001:10001
EXPOSE 50051
ENTRYPOINT ["physdiff", "serve", "orchestrator", "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

FROM base AS any-diffusion
COPY --from=text-encoder /opt/text-encoder /opt/text-encoder
ENV PHYSDIFF_TEXT_ENCODER=/opt/text-encoder HF_HUB_OFFLINE=1
EXPOSE 50052
ENTRYPOINT ["physdiff", "serve", "diffusion", "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

FROM any-diffusion AS diffusion
COPY --from=cpu-torch /opt/venv /opt/venv
RUN /opt/install.sh "/opt/outline[diffusion,otel]"
COPY --from=project /opt/venv /opt/venv
USER 10001:10001

# PyPI's torch brings the CUDA libraries. GKE mounts the driver's under /usr/local/nvidia.
FROM any-diffusion AS diffusion-gpu
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN /opt/install.sh torch
RUN /opt/install.sh "/opt/outline[diffusion,otel]"
COPY --from=project /opt/venv /opt/venv
USER 10001:10001

FROM base AS any-physics
EXPOSE 50053
ENTRYPOINT ["/opt/precompiled.sh", "physdiff", "serve", "physics", \
    "--host=0.0.0.0", "--health-port=8081", "--metrics-port=9090"]

FROM any-physics AS physics
RUN /opt/install.sh "/opt/outline[physics,otel]"
COPY --from=project /opt/venv /opt/venv
RUN /opt/precompiled.sh --compile
USER 10001:10001

FROM any-physics AS physics-gpu
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN /opt/install.sh torch
RUN /opt/install.sh "/opt/outline[gpu,otel]"
COPY --from=project /opt/venv /opt/venv
RUN /opt/precompiled.sh --compile
USER 10001:10001
