"""Limbs that are inside the body: how deep they are, and arms moved out of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import scene, surface
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box

_PASSES = 8
_BLOCK_FRAMES = 4096  # a pass takes ten times the memory of the frames that it works on
_ROOM_M = 0.004  # that an arm is given beyond touching
_CLEAR_M = 0.002  # no pass is spent on an overlap that is shallower
_EASING_S = 0.06  # over which an arm starts and stops giving way
_DAMPING_M = 0.06  # per radian: keeps a joint from turning far to move a point that is near it
_LONGEST_PUSH_M = 0.04  # in one pass, so that turning stays near to straight
_FOREARM_M = 0.6  # no hand is further from its elbow


class _Contact(NamedTuple):
    """Where a capsule is deepest in something, in each frame."""

    depths: np.ndarray  # negative for a gap
    points: np.ndarray  # on the capsule's axis
    normals: np.ndarray  # the way out


def overlaps(motion: Motion) -> np.ndarray:
    """Return how deep a forearm, shin or foot is inside another part of the body: each frame's worst, in metres."""
    body, ends = surface.posed(motion)
    worst = np.zeros(motion.frames)
    for limb in np.flatnonzero(np.isin(body.joints, sk.ELBOWS + sk.KNEES + sk.ANKLES)).tolist():
        worst = np.maximum(worst, _deepest(body, ends, limb).depths)
    return worst


def cleared(motion: Motion, free: np.ndarray | None = None) -> Motion:
    """Return the motion with its forearms and hands out of the trunk, the head, the legs, each other and its boxes.

    Each pass turns the shoulder and the elbow by the least that pushes the deepest point out, and eases that in time.

    Args:
        free: (frames,) from 0 where the arms must stay as they are to 1 where they may move.
    """
    sigma, shares = _EASING_S * motion.fps, np.ones(motion.frames) if free is None else free
    edges = "wrap" if motion.loop else "nearest"
    period = motion.frames - 1 if motion.loop else motion.frames
    for _ in range(_PASSES):
        depths, turns = map(np.concatenate, zip(*map(_arm_pushes, _blocks(motion)), strict=True))
        if ((depths + _ROOM_M) * shares).max() < _CLEAR_M:
            break
        eased = _eased(turns[:period], sigma, edges)[np.arange(motion.frames) % period] * shares[:, None, None]
        rotations = motion.rotations.copy()
        rotations[:, sk.SHOULDERS] = quat.multiply(quat.from_rotvec(eased[..., :3]), rotations[:, sk.SHOULDERS])
        bends = quat.dot(quat.to_rotvec(rotations[:, sk.ELBOWS]), sk.ELBOW_AXES)[..., 0]
        low, high = np.minimum(sk.HINGE_RANGE[0] - bends, 0), np.maximum(sk.HINGE_RANGE[1] - bends, 0)
        bending = quat.about(sk.ELBOW_AXES, np.clip(eased[..., 3], low, high))
        rotations[:, sk.ELBOWS] = quat.multiply(bending, rotations[:, sk.ELBOWS])
        motion = replace(motion, rotations=rotations)
    return motion


def _blocks(motion: Motion) -> Iterator[Motion]:
    if motion.frames <= _BLOCK_FRAMES:
        yield motion  # whose joints may be known already
        return
    for frames in np.array_split(np.arange(motion.frames), math.ceil(motion.frames / _BLOCK_FRAMES)):
        yield motion.cut(frames[0], frames[-1] + 1)


def _arm_pushes(motion: Motion) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's deepest overlap of a forearm, and the turns (frames, 2, 4) that push both arms out."""
    body, ends = surface.posed(motion)
    forearms = [int(np.flatnonzero(body.joints == elbow)[0]) for elbow in sk.ELBOWS]
    contacts = [_with_boxes(_deepest(body, ends, arm), ends[:, arm], body.radii[arm], motion.scene) for arm in forearms]
    turns = np.stack([_push(motion, side, *contact) for side, contact in enumerate(contacts)], axis=1)
    return np.max([contact.depths for contact in contacts], axis=0), turns


def _deepest(body: surface.Surface, ends: np.ndarray, limb: int) -> _Contact:
    """Return each frame's deepest overlap of one capsule with a part that it is not joined to."""
    joint = body.joints[limb]
    others = (body.joints != joint) & (body.joints != sk.PARENTS[joint]) & (sk.PARENTS[body.joints] != joint)
    own, theirs = _nearest_points(ends[:, limb, None], ends[:, others])
    depths = body.radii[limb] + body.radii[others] - quat.norm(own - theirs)[..., 0]
    worst = np.arange(len(ends)), depths.argmax(axis=1)
    return _Contact(depths[worst], own[worst], quat.unit(own[worst] - theirs[worst]))


def _with_boxes(contact: _Contact, ends: np.ndarray, radius: float, boxes: Sequence[Box]) -> _Contact:
    """Return the contact, or in each frame a deeper one of the same capsule (frames, 2, 3) with a box."""
    depths, points, normals = (each.copy() for each in contact)
    centres = surface.spheres(ends[:, None])[:, 0]
    for box in boxes:
        near = np.flatnonzero(scene.box_distance(box, ends[:, 0]) < _FOREARM_M)
        sunk = radius - scene.box_distance(box, centres[near])
        is_deeper = sunk.max(axis=1) > depths[near]
        frames, sunk = near[is_deeper], sunk[is_deeper]
        depths[frames], points[frames] = sunk.max(axis=1), centres[frames, sunk.argmax(axis=1)]
        ahead, behind = (scene.box_distance(box, points[frames, None] + step * np.eye(3)) for step in (0.01, -0.01))
        normals[frames] = quat.unit(ahead - behind)
    return _Contact(depths, points, normals)


def _push(motion: Motion, side: int, depths: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Return the turns (frames, 4) that move the points out: the shoulder's, in its collar's frame, and the elbow's."""
    shoulder, elbow, world = sk.SHOULDERS[side], sk.ELBOWS[side], motion.world_rotations
    swing = quat.cross(points - motion.joints[:, shoulder], normals)
    hinge = quat.rotate(world[:, shoulder], sk.ELBOW_AXES[side])
    bend = quat.dot(quat.cross(points - motion.joints[:, elbow], normals), hinge)
    gradients = np.hstack([quat.rotate(quat.inverse(world[:, sk.COLLARS[side]]), swing), bend])
    pushes = np.clip(depths + _ROOM_M, 0, _LONGEST_PUSH_M)[:, None]
    return gradients * pushes / (quat.dot(gradients, gradients) + _DAMPING_M**2)


def _eased(turns: np.ndarray, sigma_frames: float, edges: str) -> np.ndarray:
    """Return the turns (frames, 2, 4) spread over time, such that a brief one keeps most of its size."""
    smoothed = scipy.ndimage.gaussian_filter1d(turns, sigma_frames, axis=0, mode=edges)
    sizes = quat.norm(turns)
    peaks = scipy.ndimage.maximum_filter1d(sizes, 2 * round(sigma_frames) + 1, axis=0, mode=edges)
    wanted, had = (scipy.ndimage.gaussian_filter1d(each, sigma_frames, axis=0, mode=edges) for each in (peaks, sizes))
    return smoothed * wanted / (had + 1e-9)


def _nearest_points(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest points of line segments, which are given by their ends (..., 2, 3)."""
    u = first[..., 1, :] - first[..., 0, :]
    v = second[..., 1, :] - second[..., 0, :]
    gap = first[..., 0, :] - second[..., 0, :]
    uu, uv, vv = quat.dot(u, u), quat.dot(u, v), quat.dot(v, v)
    ug, vg = quat.dot(u, gap), quat.dot(v, gap)
    # The nearest points are s of the way along u and t along v. Clipping one moves the other, so s is found twice.
    s = np.clip((uv * vg - vv * ug) / (uu * vv - uv**2 + 1e-12), 0, 1)
    t = np.clip((uv * s + vg) / (vv + 1e-12), 0, 1)
    s = np.clip((uv * t - ug) / (uu + 1e-12), 0, 1)
    return first[..., 0, :] + s * u, second[..., 0, :] + t * v
