"""An MLP's forward pass, compiled for the few rows of a rollout.

There, a product's time goes on fetching the matrix, so weights stay at the 16 bits that they are stored with.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from physdiff_physics.compute.compiling import compiled

_BLOCK = 4  # outputs, and rows, whose sums are kept in registers together
# A packed weight's bits, as they lie in a float32.
_DROPPED_BITS = 13  # the end of the mantissa, which fp16 lacks
_VARYING_BITS = 0x8FFFE000
_CONSTANT_BITS = 0x30000000  # the top of the exponent

Four = tuple[np.float32, np.float32, np.float32, np.float32]

_compiled = partial(compiled, error_model="numpy", fastmath={"reassoc", "contract"})


class Layer(NamedTuple):
    """y = scale · W x + bias. With 2⁻³¹ ≤ |W| < 1, an fp16 weight as a float32 varies in only 16 bits."""

    bits: np.ndarray  # (outputs rounded up to _BLOCK, inputs) the sign, 5 bits of exponent and 10 of mantissa
    scale: np.float32
    bias: np.ndarray


def pack(weight: np.ndarray, bias: np.ndarray) -> Layer:
    """Return a layer from a matrix (outputs, inputs) of fp16 values. Numba has no such type on the CPU."""
    scale = np.float32(2.0 ** math.frexp(np.abs(weight).max())[1])
    scaled = np.pad(weight.astype(np.float32) / scale, ((0, -len(weight) % _BLOCK), (0, 0)))
    magnitudes = np.maximum(np.abs(scaled), np.float32(2.0**-31))
    bits = np.copysign(magnitudes, scaled).view(np.uint32)
    sign = (bits >> 16) & 0x8000
    magnitude = (bits >> _DROPPED_BITS) & 0x7FFF
    return Layer((sign | magnitude).astype(np.int16), scale, bias)


@_compiled
def _unpack(bits: np.int16) -> np.float32:
    widened = np.int32(bits) << _DROPPED_BITS  # widening copies the sign into the top bit
    return np.uint32((widened & _VARYING_BITS) | _CONSTANT_BITS).view(np.float32)


@_compiled
def _column(bits: np.ndarray, j: int, k: int) -> Four:
    return _unpack(bits[j, k]), _unpack(bits[j + 1, k]), _unpack(bits[j + 2, k]), _unpack(bits[j + 3, k])


@_compiled
def _add(sums: Four, x: np.float32, weights: Four) -> Four:
    return sums[0] + x * weights[0], sums[1] + x * weights[1], sums[2] + x * weights[2], sums[3] + x * weights[3]


@_compiled
def _affine(x: np.ndarray, layer: Layer) -> np.ndarray:
    """Apply a layer to each row, four outputs of four rows at a time.

    The last block is filled up with the last row. A loop for fewer rows would add in another order, and a simulation
    grows that rounding into centimetres, so a motion would depend on what it is batched with.
    """
    rows, inputs = x.shape
    bits, zero, last = layer.bits, np.float32(0), rows - 1
    y = np.empty((rows + -rows % _BLOCK, len(bits)), dtype=np.float32)
    for j in range(0, len(bits), _BLOCK):
        for row in range(0, rows, _BLOCK):
            second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
            a = b = c = d = (zero, zero, zero, zero)
            for k in range(inputs):
                weights = _column(bits, j, k)
                a, b = _add(a, x[row, k], weights), _add(b, x[second, k], weights)
                c, d = _add(c, x[third, k], weights), _add(d, x[fourth, k], weights)
            for n, sums in enumerate((a, b, c, d), row):
                y[n, j], y[n, j + 1], y[n, j + 2], y[n, j + 3] = sums
    result = np.empty((rows, len(layer.bias)), dtype=np.float32)
    for row in range(rows):
        for j in range(len(layer.bias)):
            result[row, j] = layer.scale * y[row, j] + layer.bias[j]
    return result


@_compiled
def _silu(x: float) -> float:
    """Return x / (1 + e⁻ˣ), with e⁻ˣ as the 256th power of a short series. A call to `exp` would not be vectorised."""
    t = min(max(np.float64(x), -30.0), 30.0) * (-1 / 256)
    return x / (1 + (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))) ** 256)


@_compiled
def forward(x: np.ndarray, layers: tuple[Layer, ...]) -> np.ndarray:
    """Apply the layers to `x` (rows, inputs) float32, with SiLU between them."""
    for n in range(len(layers) - 1):
        x = _affine(x, layers[n])
        flat = x.reshape(-1)
        for k in range(len(flat)):
            flat[k] = _silu(flat[k])
    return _affine(x, layers[-1])
