"""An MLP's forward pass, compiled for the few rows of a rollout.

There, a product's time goes on fetching the matrix, so weights stay at the 16 bits that they are stored with.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

_BLOCK = 4  # outputs, and rows, whose sums are kept in registers together
Four = tuple[np.float32, np.float32, np.float32, np.float32]

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Layer(NamedTuple):
    """y = scale · W x + bias. With 2⁻³¹ ≤ |W| < 1, an fp16 weight as a float32 varies in only 16 bits."""

    bits: np.ndarray  # (outputs rounded up to _BLOCK, inputs) the sign, 5 bits of exponent and 10 of mantissa
    scale: np.float32
    bias: np.ndarray


def pack(weight: np.ndarray, bias: np.ndarray) -> Layer:
    """From a matrix (outputs, inputs) of fp16 values. Numba has no such type on the CPU."""
    scale = np.float32(2.0 ** math.frexp(np.abs(weight).max())[1])
    scaled = np.pad(weight.astype(np.float32) / scale, ((0, -len(weight) % _BLOCK), (0, 0)))
    bits = np.copysign(np.maximum(np.abs(scaled), np.float32(2.0**-31)), scaled).view(np.uint32)
    return Layer((bits >> 16 & 0x8000 | bits >> 13 & 0x7FFF).astype(np.int16), scale, bias)


@_compiled
def _unpack(bits: np.int16) -> np.float32:
    return np.uint32(np.int32(bits) << 13 & 0x8FFFE000 | 0x30000000).view(np.float32)


@_compiled
def _column(bits: np.ndarray, j: int, k: int) -> Four:
    return _unpack(bits[j, k]), _unpack(bits[j + 1, k]), _unpack(bits[j + 2, k]), _unpack(bits[j + 3, k])


@_compiled
def _add(sums: Four, x: np.float32, weights: Four) -> Four:
    return sums[0] + x * weights[0], sums[1] + x * weights[1], sums[2] + x * weights[2], sums[3] + x * weights[3]


@_compiled
def _affine(x: np.ndarray, layer: Layer) -> np.ndarray:
    (rows, inputs), bits, zero = x.shape, layer.bits, np.float32(0)
    y, blocked = np.empty((rows, len(bits)), dtype=np.float32), rows - rows % _BLOCK
    for j in range(0, len(bits), _BLOCK):
        for row in range(0, blocked, _BLOCK):
            a = b = c = d = (zero, zero, zero, zero)
            for k in range(inputs):
                weights = _column(bits, j, k)
                a, b = _add(a, x[row, k], weights), _add(b, x[row + 1, k], weights)
                c, d = _add(c, x[row + 2, k], weights), _add(d, x[row + 3, k], weights)
            for n, sums in enumerate((a, b, c, d), row):
                y[n, j], y[n, j + 1], y[n, j + 2], y[n, j + 3] = sums
        for row in range(blocked, rows):
            sums = (zero, zero, zero, zero)
            for k in range(inputs):
                sums = _add(sums, x[row, k], _column(bits, j, k))
            y[row, j], y[row, j + 1], y[row, j + 2], y[row, j + 3] = sums
    result = np.empty((rows, len(layer.bias)), dtype=np.float32)
    for row in range(rows):
        for j in range(len(layer.bias)):
            result[row, j] = layer.scale * y[row, j] + layer.bias[j]
    return result


@_compiled
def _silu(x: float) -> float:
    """x / (1 + e⁻ˣ), with e⁻ˣ as the 256th power of a short series. A call to `exp` would not be vectorised."""
    t = min(max(np.float64(x), -30.0), 30.0) * (-1 / 256)
    return x / (1 + (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))) ** 256)


@_compiled
def forward(x: np.ndarray, layers: tuple[Layer, ...]) -> np.ndarray:
    """With SiLU between the layers. `x` is (rows, inputs) float32."""
    for n in range(len(layers) - 1):
        x = _affine(x, layers[n])
        flat = x.reshape(-1)
        for k in range(len(flat)):
            flat[k] = _silu(flat[k])
    return _affine(x, layers[-1])
