"""The references to train on: every clip and its mirror image, on varied bodies; clean, spoilt or projected."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.bodies import stride
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth
from physdiff.training import process_pool
from physdiff_physics import projection, reference
from physdiff_physics.body import CONTROL_HZ, DOFS, HINGE_AXES, Body
from physdiff_physics.policy import Policy

_DEFAULT_BODIES = 0.3  # the share of bodies that are the default one, on which all generated motion plays
_SPOILT = 0.35  # the share of clips that get a generator's faults, since generated motion is what is projected
_BECALMED = 0.2  # of the spoilt ones; some generators make a pose that hardly changes, and glides
_PROJECTED = 0.4  # a body can follow these exactly, and a projection should leave them as they are


@dataclass(frozen=True)
class Library:
    bodies: list[Body]
    states: np.ndarray  # (all frames, NQ + NV), sorted by body
    first: np.ndarray  # (all frames,) the first row of each row's clip
    last: np.ndarray  # (all frames,) its last row
    clearance: np.ndarray  # (all frames,) the height of the body's lowest point
    bounds: np.ndarray  # (bodies + 1,) where each body's rows begin


def build(motions: Sequence[Motion], bodies: int, seed: int, policy: Policy | None = None) -> Library:
    """Deal the motions and their mirror images among `bodies`. With a policy, some become its own results."""
    rng = np.random.default_rng(seed)
    motions = [*motions, *(motion.mirrored() for motion in motions)]
    shares = np.array_split(rng.permutation(len(motions)), min(bodies, len(motions)))
    offsets = [sk.OFFSETS if n < _DEFAULT_BODIES * len(shares) else random_offsets(rng) for n in range(len(shares))]
    with process_pool() as pool:
        dealt = [[motions[n] for n in share] for share in shares]
        groups = list(pool.map(partial(_prepare, policy), dealt, offsets, rng.spawn(len(shares))))
    states, clearance = zip(*(clip for group in groups for clip in group), strict=True)
    lengths = np.array([len(clip) for clip in states])
    ends = np.cumsum(lengths)
    return Library(
        bodies=[Body(each) for each in offsets],
        states=np.concatenate(states),
        first=np.repeat(ends - lengths, lengths),
        last=np.repeat(ends - 1, lengths),
        clearance=np.concatenate(clearance),
        bounds=np.cumsum([0, *(sum(len(clip) for clip, _ in group) for group in groups)]),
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
        noise = smooth(rng.standard_normal((motion.frames, *shape)), seconds * CONTROL_HZ)
        undo_smoothing = np.sqrt(3.5 * seconds * CONTROL_HZ)  # a Gaussian filter divides the variance by 2√π·σ
        return noise * undo_smoothing * deviation * rng.uniform() ** 2

    tempo, travel, drift = rng.uniform(0.85, 1.15), rng.uniform(0.85, 1.15), 0.25
    if rng.uniform() < _BECALMED:
        tempo, drift = rng.uniform(0.04, 0.4), 0.5
        frames = max(2, round(motion.frames * tempo))
        start = int(rng.integers(motion.frames - frames + 1))
        motion = motion.cut(start, start + frames)
    motion = Motion(motion.root, motion.rotations, CONTROL_HZ * tempo).resample(CONTROL_HZ)
    root = motion.root * (travel, 1, travel) + wander((3,), 0.5, 0.06) + wander((3,), 0.03, 0.003)  # bobbing, trembling
    root += np.cumsum(wander((3,), 0.7, drift), axis=0) * (1, 0, 1) / CONTROL_HZ * rng.uniform()  # drifting
    noise = wander((sk.JOINTS, 3), 0.3, 0.07) + wander((sk.JOINTS, 3), 0.03, 0.015)  # swaying, trembling
    noise += rng.normal(0, 0.06 * rng.uniform(), (sk.JOINTS, 3))  # a steady bias
    noise += wander((sk.JOINTS, 3), 1.5, 0.2) * (rng.random((sk.JOINTS, 1)) < 0.3)  # a few joints stray further
    noise[:, sk.ANKLES, 0] += rng.normal(0, 0.12)  # toes up or down
    noise[:, DOFS == 1] *= np.abs(HINGE_AXES[DOFS == 1])  # hinges stay hinges
    blurred = quat.unit(smooth(quat.continuous(motion.rotations), 0.1 + 2 * rng.uniform() ** 3))
    return Motion(root, quat.multiply(blurred, quat.from_rotvec(noise)), CONTROL_HZ)


def _prepare(
    policy: Policy | None, motions: list[Motion], offsets: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the states and clearances of the motions on one body."""
    clips = []
    for source in motions:
        motion = source.resample(CONTROL_HZ)
        if rng.uniform() < _SPOILT:
            motion = spoil(motion, rng)
        clips.append(Motion(motion.root * stride(source.offsets, offsets), motion.rotations, CONTROL_HZ, offsets))
    to_project = clips[: int(_PROJECTED * len(clips))]
    if policy and to_project:
        results = projection.project(policy, [projection.Job(clip) for clip in to_project])
        for index, result in enumerate(results):
            if isinstance(result, Motion):
                clips[index] = result
    return [(prepared.states, prepared.clearance) for prepared in map(reference.prepare, clips)]
