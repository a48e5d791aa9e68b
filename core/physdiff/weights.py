"""Weights: safetensors files that name their format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from physdiff.errors import InvalidInputError
from physdiff.files import write_atomically


def write(path: Path, kind: str, tensors: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> None:
    """`kind` is a name and version, such as "physdiff-policy-1". Matrices are stored as fp16, and `facts` as JSON."""
    stored = {name: np.require(value, np.float16 if value.ndim == 2 else None, "C") for name, value in tensors.items()}
    write_atomically(path, safetensors.numpy.save(stored, {"format": kind, "facts": json.dumps(facts)}))


def read(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != kind:
                raise InvalidInputError(f"{path}: its format is {header.get('format')!r}, not {kind!r}")
            return {name: file.get_tensor(name) for name in file.keys()}, json.loads(header["facts"])  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise InvalidInputError(f"{path}: cannot be read as safetensors ({error})") from None
