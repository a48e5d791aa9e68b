#!/usr/bin/env bash
# `pip install` for the images: at the pinned versions, and less the tests and headers that packages carry.
set -euo pipefail

pip --python /opt/venv/bin/python install --no-cache-dir --no-compile --constraint /opt/requirements.txt "$@"
cd /opt/venv/lib/python3*/site-packages
find . -type d -name tests -prune -exec rm -r {} +
rm -rf torch/{include,test}
# torch looks for one of its programs when it is imported.
[[ ! -d torch/bin ]] || find torch/bin -mindepth 1 ! -name torch_shm_manager -delete
python -m compileall -qq . || true  # a few of torch's files are for a later Python
