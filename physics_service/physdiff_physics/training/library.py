"""The references to train on: motions on varied bodies; mirrored or not, and clean, spoilt or projected."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import scene
from physdiff.motion import skeleton as sk
from physdiff.motion.bodies import stride
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.signal import smooth
from physdiff_physics import reference
from physdiff_physics.body import CONTROL_HZ, DOFS, HINGE_AXES, Body
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.scene import starting_heights
from physdiff_physics.tracker import Tracker

_DEFAULT_BODIES = 0.3  # the share of bodies that are the default one, on which all generated motion plays
_MIRRORED = 0.5
_SPOILT = 0.3  # the share of clips that get a generator's faults, since generated motion is what is projected
_BECALMED = 0.2  # of the spoilt ones; some generators make a pose that hardly changes, and glides
_WILD = 0.3  # of the rest; dance generators move faster than people do, and skate
_PROJECTED = 0.4  # a body can follow these exactly, and a projection should leave them as they are
_SLIPPED_M = 0.12  # the joints' mean error past which an imitation is no result


@dataclass(frozen=True)
class Library:
    bodies: list[Body]
    states: np.ndarray  # (all frames, NQ + NV), clip after clip and sorted by body
    clearance: np.ndarray  # (all frames,) of the body's lowest point
    clip_bounds: np.ndarray  # (clips + 1,) where each clip's rows begin
    body_bounds: np.ndarray  # (bodies + 1,) where each body's clips begin
    scenes: list[tuple[Box, ...]]  # one for each clip


class _Clip(NamedTuple):
    states: np.ndarray
    clearance: np.ndarray
    scene: tuple[Box, ...]


def build(
    motions: Sequence[Motion], bodies: int, seed: int, policy: Policy | None = None, pool: Executor | None = None
) -> Library:
    """Deal the motions among `bodies`, on `pool` if there is one. With a policy, some become its own results."""
    rng = np.random.default_rng(seed)
    bodies = min(bodies, len(motions))
    offsets = [sk.OFFSETS if n < _DEFAULT_BODIES * bodies else random_offsets(rng) for n in range(bodies)]
    dealt = [motions[n::bodies] for n in range(bodies)]
    groups = list((pool.map if pool else map)(partial(_prepare, policy), dealt, offsets, rng.spawn(bodies)))
    clips = [clip for group in groups for clip in group]
    default = Body(sk.OFFSETS)
    return Library(
        bodies=[default if each is sk.OFFSETS else Body(each) for each in offsets],
        states=np.concatenate([clip.states for clip in clips]),
        clearance=np.concatenate([clip.clearance for clip in clips]),
        clip_bounds=np.cumsum([0, *(len(clip.states) for clip in clips)]),
        body_bounds=np.cumsum([0, *map(len, groups)]),
        scenes=[clip.scene for clip in clips],
    )


def random_offsets(rng: np.random.Generator) -> np.ndarray:
    """Return a symmetric body 1.4 to 2.0 m tall. Many rigs have straighter limbs and spines than SMPL, so some do."""
    offsets = sk.OFFSETS.copy()
    straighten = rng.uniform()
    offsets[[*sk.KNEES, *sk.ANKLES, *sk.SPINE, sk.NECK, sk.HEAD]] *= (1 - straighten, 1, 1 - straighten)
    offsets[sk.FEET] *= (1 - straighten, rng.uniform(0.8, 1.6), rng.uniform(0.9, 1.2))
    offsets[sk.HIPS] *= (rng.uniform(0.9, 1.2) + 0.3 * straighten, rng.uniform(1 - straighten, 1.15), 1)
    offsets[sk.ELBOWS + sk.WRISTS] *= (1, 1 - straighten, 1 - straighten)
    lengths = rng.uniform(0.88, 1.12, sk.JOINTS)
    # Rigs differ most in where they divide the trunk.
    trunk = [*sk.SPINE, sk.NECK, sk.HEAD, *sk.COLLARS, *sk.SHOULDERS]
    lengths[trunk] = np.exp(rng.uniform(-0.3, 0.3, len(trunk)))
    lengths[sk.CHEST] *= 1 + 1.5 * straighten * rng.uniform()
    lengths[sk.COLLARS] = lengths[sk.NECK] * rng.uniform(0.8, 1.2)
    offsets *= lengths[np.minimum(np.arange(sk.JOINTS), sk.MIRRORED), None]
    return offsets * rng.uniform(1.4, 2.0) / 1.7 / sk.size(offsets)


def spoil(motion: Motion, rng: np.random.Generator) -> Motion:
    """Add a generator's faults: wrong tempo, sliding, drifting, bobbing, and biased, blurred or trembling joints."""

    def wander(shape: tuple[int, ...], seconds: float, deviation: float) -> np.ndarray:
        """Return noise that changes over `seconds`. Its size is drawn too: mostly small, and up to `deviation`."""
        margin = math.ceil(3 * seconds * CONTROL_HZ)  # near its ends, smoothed noise is many times larger
        noise = smooth(rng.standard_normal((motion.frames + 2 * margin, *shape)), seconds * CONTROL_HZ)[margin:-margin]
        undo_smoothing = np.sqrt(3.5 * seconds * CONTROL_HZ)  # a Gaussian filter divides the variance by 2√π·σ
        return noise * undo_smoothing * deviation * rng.uniform() ** 2

    tempo, travel, drift, bob = rng.uniform(0.85, 1.15), rng.uniform(0.85, 1.15), 0.25, 0.06
    boxes = motion.scene
    if boxes:  # it must keep to its steps
        travel, drift, bob = 1.0, 0.0, 0.015
    elif rng.uniform() < _BECALMED:
        tempo, drift = rng.uniform(0.04, 0.4), 0.5
        frames = max(2, round(motion.frames * tempo))
        start = int(rng.integers(motion.frames - frames + 1))
        motion = motion.cut(start, start + frames)
    elif rng.uniform() < _WILD:
        tempo, travel, drift = rng.uniform(1, 1.4), rng.uniform(0.6, 1.3), 0.8
    motion = Motion(motion.root, motion.rotations, CONTROL_HZ * tempo).resample(CONTROL_HZ)
    root = motion.root * (travel, 1, travel) + wander((3,), 0.5, bob) + wander((3,), 0.03, 0.003)  # bobbing, trembling
    root += np.cumsum(wander((3,), 0.7, drift), axis=0) * (1, 0, 1) / CONTROL_HZ * rng.uniform()  # drifting
    noise = wander((sk.JOINTS, 3), 0.3, 0.07) + wander((sk.JOINTS, 3), 0.03, 0.015)  # swaying, trembling
    noise += rng.normal(0, 0.06 * rng.uniform(), (sk.JOINTS, 3))  # a steady bias
    noise += wander((sk.JOINTS, 3), 1.5, 0.2) * (rng.random((sk.JOINTS, 1)) < 0.3)  # a few joints stray further
    noise[:, sk.ANKLES, 0] += rng.normal(0, 0.12)  # toes up or down
    noise[:, DOFS == 1] *= np.abs(HINGE_AXES[DOFS == 1])  # hinges stay hinges
    blurred = quat.unit(smooth(quat.continuous(motion.rotations), 0.1 + 2 * rng.uniform() ** 3))
    return Motion(root, quat.multiply(blurred, quat.from_rotvec(noise)), CONTROL_HZ, scene=boxes)


def _prepare(
    policy: Policy | None, motions: Sequence[Motion], offsets: np.ndarray, rng: np.random.Generator
) -> list[_Clip]:
    """Return the motions as references on one body."""
    varied = []
    for source in motions:
        motion = source.resample(CONTROL_HZ)
        if rng.uniform() < _MIRRORED:
            motion = motion.mirrored()
        if rng.uniform() < _SPOILT:
            motion = spoil(motion, rng)
        scale = stride(source.offsets, offsets)
        boxes = scene.scaled(motion.scene, scale)
        varied.append(Motion(motion.root * scale, motion.rotations, CONTROL_HZ, offsets, scene=boxes))
    body = Body(offsets)
    references = [reference.prepare(motion, body) for motion in varied]
    if policy and (count := int(_PROJECTED * len(references))):
        references[:count] = _projected(policy, body, references[:count])
    return [_Clip(each.states, each.clearance, each.scene) for each in references]


def _projected(policy: Policy, body: Body, references: list[Reference]) -> list[Reference]:
    """Return the policy's imitation of each reference, in one try with no help; or the reference, where that slips."""
    lengths = np.array([len(each.states) for each in references])
    firsts = np.cumsum(lengths) - lengths
    states = np.concatenate([each.states for each in references])
    tracker = Tracker([body] * len(references), states, scenes=[each.scene for each in references])
    w, played = tracker.worlds, states.astype(np.float64)
    played[firsts, 1] = starting_heights(played[firsts, 1], np.array([each.clearance[0] for each in references]))
    tracker.reset(w.running, firsts, played[firsts])
    w.last[:] = firsts + lengths - 1
    while w.running.any():
        tracker.step(policy(tracker.observe()))
        w.running[:] &= w.error < _SLIPPED_M
        played[w.row[w.running]] = np.hstack([w.qpos, w.qvel])[w.running]
        w.running[:] &= w.row < w.last
    return [
        reference.prepare(reference.to_motion(imitation, each, each.motion), body) if error < _SLIPPED_M else each
        for each, imitation, error in zip(references, np.split(played, firsts[1:]), w.error, strict=True)
    ]
