"""Unit quaternions as (..., 4) arrays in (x, y, z, w) order, as in SciPy and glTF. Everything broadcasts."""

import numpy as np
from numpy.typing import ArrayLike

X, Y, Z = np.eye(3)
IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot product over the last axis, which is kept with length 1."""
    return np.einsum("...i,...i->...", a, b)[..., None]


def norm(v: np.ndarray) -> np.ndarray:
    """Length over the last axis, which is kept with length 1."""
    return np.sqrt(dot(v, v))


def unit(v: np.ndarray) -> np.ndarray:
    return v / np.maximum(norm(v), 1e-12)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Cross product over the last axis. `np.cross` spends most of its time on its options."""
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return _stack(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def _stack(*parts: np.ndarray) -> np.ndarray:
    result = np.empty((*parts[0].shape, len(parts)), parts[0].dtype)
    for index, part in enumerate(parts):
        result[..., index] = part
    return result


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rotation b followed by a."""
    ax, ay, az, aw = a[..., 0], a[..., 1], a[..., 2], a[..., 3]
    bx, by, bz, bw = b[..., 0], b[..., 1], b[..., 2], b[..., 3]
    return _stack(
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(q: np.ndarray) -> np.ndarray:
    return q * (-1, -1, -1, 1)


def relative(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rotation b as seen from a: a⁻¹ b."""
    return multiply(inverse(a), b)


def rotate(q: np.ndarray, v: np.ndarray) -> np.ndarray:
    twice = 2 * cross(q[..., :3], v)
    return v + q[..., 3:] * twice + cross(q[..., :3], twice)


def from_rotvec(v: np.ndarray) -> np.ndarray:
    half = norm(v) / 2
    return np.concatenate([v * np.sinc(half / np.pi) / 2, np.cos(half)], axis=-1)


def to_rotvec(q: np.ndarray) -> np.ndarray:
    """Axis times angle, with the angle in [0, π]."""
    v, w = q[..., :3], q[..., 3:]
    return unit(v) * np.copysign(2 * np.arctan2(norm(v), np.abs(w)), w)


def about(axis: np.ndarray, angle: ArrayLike) -> np.ndarray:
    """Rotations by `angle` (...) radians about a unit axis."""
    return from_rotvec(axis * np.asarray(angle)[..., None])


def between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The shortest arc that turns one direction into another."""
    source, target = unit(source), unit(target)
    return unit(np.concatenate([cross(source, target), 1 + 1e-9 + dot(source, target)], axis=-1))


def angle_about(axis: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The signed turn about a unit axis that brings `source` nearest to `target`."""
    cosine = dot(source, target) - dot(source, axis) * dot(target, axis)
    return np.arctan2(dot(cross(source, target), axis), cosine)[..., 0]


def align(main: np.ndarray, main_to: np.ndarray, side: np.ndarray, side_to: np.ndarray) -> np.ndarray:
    """The rotation that turns `main` to `main_to` exactly, and `side` as near to `side_to` as that allows."""
    main, main_to = unit(main), unit(main_to)
    # Go by way of the opposite direction where the arc would be close to a half turn.
    half_turn = about(unit(cross(main, side)), np.pi)
    first = np.where(dot(main, main_to) < 0, half_turn, IDENTITY)
    swing = multiply(between(rotate(first, main), main_to), first)
    return multiply(about(main_to, angle_about(main_to, rotate(swing, side), side_to)), swing)


def slerp(a: np.ndarray, b: np.ndarray, fraction: ArrayLike) -> np.ndarray:
    return multiply(a, from_rotvec(to_rotvec(relative(a, b)) * fraction))


def continuous(q: np.ndarray) -> np.ndarray:
    """The same rotations (frames, ..., 4), with signs chosen so that no frame flips from the one before."""
    flips = np.cumprod(np.where(dot(q[1:], q[:-1]) < 0, -1, 1), axis=0)
    return np.concatenate([q[:1], q[1:] * flips])
