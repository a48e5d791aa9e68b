#!/usr/bin/env bash
# `precompiled.sh --compile` compiles the physics controller into the image. `precompiled.sh COMMAND...` runs with it.
set -euo pipefail
baked=$(dirname "$0")/numba

# Numba would compile for the builder's very model of CPU, and again on any other. Nearly every x86-64 server has this
# level, with AVX2 and FMA. Any other CPU uses the baked code only if it is the builder's, and otherwise compiles.
if [[ $(ld.so --help) == *'x86-64-v3 (supported'* ]]; then
  export NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=
fi

if [[ $1 == --compile ]]; then
  NUMBA_CACHE_DIR=$baked python -c \
    "from physdiff_client.local import Service; Service('physics', port=0, device='cpu').wait_until('ready')"
  chmod -R a+rX "$baked"
else
  cp -RT "$baked" "$NUMBA_CACHE_DIR"  # Numba does not read a folder that it cannot write to
  exec "$@"
fi
