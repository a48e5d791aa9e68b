"""Weights: safetensors files that name their format."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from physdiff.errors import InvalidInputError, as_damage
from physdiff.files import write_atomically


def write(path: Path, kind: str, tensors: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> None:
    """`kind` is a name and version, such as "physdiff-policy-1". Matrices are stored as fp16, and `facts` as JSON."""
    stored = {name: np.require(value, np.float16 if value.ndim == 2 else None, "C") for name, value in tensors.items()}
    write_atomically(path, safetensors.numpy.save(stored, {"format": kind, "facts": json.dumps(facts)}))


def read(path: Path, *kinds: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tensors and facts of a file in one of these formats."""
    try:
        with unpacking(path), safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") not in kinds:
                raise InvalidInputError(
                    f"{path}: its format is {header.get('format')!r}, not {' or '.join(map(repr, kinds))}"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            for name, tensor in tensors.items():
                if not np.isfinite(tensor).all() or (name == "deviation" and (tensor <= 0).any()):
                    raise ValueError(f"impossible values in {name}")
            return tensors, dict(json.loads(header["facts"]))
    except (OSError, safetensors.SafetensorError) as error:
        raise InvalidInputError(f"{path}: cannot be read as safetensors ({error})") from None


def unpacking(path: Path) -> contextlib.AbstractContextManager[None]:
    """Wraps the first use of a file's tensors and facts."""
    return as_damage(lambda error: f"{path}: is damaged ({error!r:.160})", ArithmeticError, RuntimeError)
