"""An MLP's forward pass, compiled for the few rows of a rollout.

There, a product's time goes on fetching the matrix, so weights stay at the 16 bits that they are stored with.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from physdiff_physics.compute.compiling import compiled

_LANES = 8  # a layer's inputs and outputs are padded to whole vector registers
# A packed weight's bits, as they lie in a float32.
_DROPPED_BITS = 13  # the end of the mantissa, which fp16 lacks
_VARYING_BITS = 0x8FFFE000
_CONSTANT_BITS = 0x30000000  # the top of the exponent

# Sums are never reordered. A simulation grows rounding into centimetres, and no row may depend on those beside it.
_compiled = partial(compiled, error_model="numpy", fastmath={"contract"})
_inlined = register_jitable(error_model="numpy", fastmath={"contract"}, forceinline=True)

Four = tuple[np.float32, np.float32, np.float32, np.float32]


class Layer(NamedTuple):
    """y = scale · W x + bias. With 2⁻³¹ ≤ |W| < 1, an fp16 weight as a float32 varies in only 16 bits."""

    bits: np.ndarray  # (inputs, outputs), padded: the sign, 5 bits of exponent and 10 of mantissa
    scale: np.float32
    bias: np.ndarray


def pack(weight: np.ndarray, bias: np.ndarray) -> Layer:
    """Return a layer from a matrix (outputs, inputs) of fp16 values. Numba has no such type on the CPU."""
    scale = np.float32(2.0 ** math.frexp(np.abs(weight).max())[1])
    scaled = np.pad(weight.T.astype(np.float32) / scale, [(0, -size % _LANES) for size in weight.T.shape])
    magnitudes = np.maximum(np.abs(scaled), np.float32(2.0**-31))
    bits = np.copysign(magnitudes, scaled).view(np.uint32)
    sign = (bits >> 16) & 0x8000
    magnitude = (bits >> _DROPPED_BITS) & 0x7FFF
    return Layer((sign | magnitude).astype(np.int16, order="C"), scale, bias)


@_inlined
def _unpack(bits: np.int16) -> np.float32:
    widened = np.int32(bits) << _DROPPED_BITS  # widening copies the sign into the top bit
    return np.uint32((widened & _VARYING_BITS) | _CONSTANT_BITS).view(np.float32)


@_inlined
def _four(row: np.ndarray, k: int) -> Four:
    return row[k], row[k + 1], row[k + 2], row[k + 3]


@_inlined
def _weights(bits: np.ndarray, j: int) -> Four:
    return _unpack(bits[0, j]), _unpack(bits[1, j]), _unpack(bits[2, j]), _unpack(bits[3, j])


@_inlined
def _add(total: np.float32, x: Four, weights: Four) -> np.float32:
    return total + x[0] * weights[0] + x[1] * weights[1] + x[2] * weights[2] + x[3] * weights[3]


@_compiled
def _add_one_row(x: np.ndarray, bits: np.ndarray, y: np.ndarray) -> None:
    for k in range(0, len(bits), 4):
        inputs, block = _four(x, k), bits[k : k + 4]
        for j in range(len(y)):
            y[j] = _add(y[j], inputs, _weights(block, j))


@_compiled
def _add_three_rows(x: np.ndarray, bits: np.ndarray, y: np.ndarray) -> None:
    """Three rows share the unpacking of each weight. The inputs of four would not fit in the registers."""
    first, second, third = y[0], y[1], y[2]
    for k in range(0, len(bits), 4):
        a, b, c, block = _four(x[0], k), _four(x[1], k), _four(x[2], k), bits[k : k + 4]
        for j in range(len(first)):
            weights = _weights(block, j)
            first[j] = _add(first[j], a, weights)
            second[j] = _add(second[j], b, weights)
            third[j] = _add(third[j], c, weights)


@_compiled
def _affine(x: np.ndarray, layer: Layer) -> np.ndarray:
    """Apply a layer to each row. Both the rows and the results are padded."""
    rows = len(x)
    y = np.zeros((rows, layer.bits.shape[1]), dtype=np.float32)
    for row in range(0, rows - 2, 3):
        _add_three_rows(x[row : row + 3], layer.bits, y[row : row + 3])
    for row in range(rows - rows % 3, rows):
        _add_one_row(x[row], layer.bits, y[row])
    for row in range(rows):
        for j in range(len(layer.bias)):
            y[row, j] = layer.scale * y[row, j] + layer.bias[j]
    return y


@_compiled
def _silu(x: float) -> float:
    """Return x / (1 + e⁻ˣ), with e⁻ˣ as the 256th power of a short series. A call to `exp` would not be vectorised."""
    t = min(max(np.float64(x), -30.0), 30.0) * (-1 / 256)
    return x / (1 + (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))) ** 256)


@_compiled
def forward(x: np.ndarray, layers: tuple[Layer, ...]) -> np.ndarray:
    """Apply the layers to `x` (rows, inputs) float32, with SiLU between them."""
    y = np.zeros((len(x), len(layers[0].bits)), dtype=np.float32)
    for row in range(len(x)):
        for k in range(x.shape[1]):
            y[row, k] = x[row, k]
    for n in range(len(layers) - 1):
        y = _affine(y, layers[n])
        flat = y.reshape(-1)
        for k in range(len(flat)):
            flat[k] = _silu(flat[k])
    return _affine(y, layers[-1])[:, : len(layers[-1].bias)]
