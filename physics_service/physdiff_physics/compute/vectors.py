"""Vectors (x, y, z) and quaternions (x, y, z, w) as tuples, which compile to registers."""

import math

import numpy as np
from numba.extending import register_jitable

Vec = tuple[float, float, float]
Quat = tuple[float, float, float, float]

inlined = register_jitable(error_model="numpy", forceinline=True)
subroutine = register_jitable(error_model="numpy")  # for what is too long to inline


@inlined
def vec(row: np.ndarray, at: int) -> Vec:
    return np.float64(row[at]), np.float64(row[at + 1]), np.float64(row[at + 2])


@inlined
def quat(row: np.ndarray, at: int) -> Quat:
    """Read a quaternion that is stored as in a state, w first."""
    return np.float64(row[at + 1]), np.float64(row[at + 2]), np.float64(row[at + 3]), np.float64(row[at])


@inlined
def put(row: np.ndarray, at: int, v: Vec) -> int:
    """Write a vector, and return where the next thing goes."""
    row[at], row[at + 1], row[at + 2] = v
    return at + 3


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy a row. Assigning to a slice would allocate."""
    for k in range(len(source)):
        target[k] = source[k]


@inlined
def clear(row: np.ndarray) -> None:
    for k in range(len(row)):
        row[k] = 0


@inlined
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scale(a: Vec, k: float) -> Vec:
    return a[0] * k, a[1] * k, a[2] * k


@inlined
def square(a: Vec) -> float:
    return a[0] * a[0] + a[1] * a[1] + a[2] * a[2]


@inlined
def length(a: Vec) -> float:
    return math.sqrt(square(a))


@inlined
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def capped(a: Vec, longest: float) -> Vec:
    return scale(a, min(1.0, longest / (length(a) + 1e-12)))


@inlined
def multiply(a: Quat, b: Quat) -> Quat:
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = add(add(scale(v, a[3]), scale(u, b[3])), cross(u, v))
    return x, y, z, a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]


@inlined
def inverse(q: Quat) -> Quat:
    return -q[0], -q[1], -q[2], q[3]


@inlined
def rotate(q: Quat, v: Vec) -> Vec:
    u = q[0], q[1], q[2]
    twice = scale(cross(u, v), 2.0)
    return add(add(v, scale(twice, q[3])), cross(u, twice))


@inlined
def rotvec(q: Quat) -> Vec:
    u = q[0], q[1], q[2]
    sine = length(u) + 1e-12
    return scale(u, math.copysign(2 * math.asin(min(sine, 1.0)), q[3]) / sine)


@inlined
def turn(source: Quat, target: Quat) -> Vec:
    """Return the rotation vector from one orientation to another, in the frame that both are given in."""
    return rotvec(multiply(target, inverse(source)))


@inlined
def local_turn(source: Quat, target: Quat) -> Vec:
    """Return the rotation vector from one orientation to another, in the frame of the first."""
    return rotvec(multiply(inverse(source), target))
