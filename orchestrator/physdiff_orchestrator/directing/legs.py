"""Bends the legs so that the ankles are in other places, and holds the feet still where they bear on the floor."""

from dataclasses import replace

import numpy as np
import scipy

from physdiff.motion import ik, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth
from physdiff.motion.track import heading

_LEVEL = np.array([1.0, 0.0, 1.0])
_LONGEST_REACH = 0.995  # of a straight leg; any nearer to straight, and the knee snaps
_CROUCHING_S = 0.1  # the pelvis comes down over about this time, for a foot that is out of reach
_DEEPEST_CROUCH_M = 0.08

# A foot bears on the floor if it is about this low, and slower than a swinging one.
_BEARING_M = 0.035
_ROLLING_M = 0.01  # above its lowest corner, other corners of a sole bear too
_BEARING_M_S, _BEARING_SHARE = 0.5, 0.4  # a speed, and a share of the pelvis's to add to it
_FLOOR_PERCENTILE = 20  # of the lower sole's height; a draft may float or sink a little
_PASSES = 4  # in which the common drag, and the feet that share it, are found from each other
# What `planted` weighs against sliding.
_GRIP = 20.0  # the weight of sliding itself, for a foot that surely bears
_RETURN_S = (0.25, 1.5)  # in which a foot goes back to where the pose has it, while it swings and while it bears
_EASING_S = 0.05
_FURTHEST_M = 0.35


def with_ankles_at(motion: Motion, ankles: np.ndarray) -> Motion:
    """The motion with its ankles as near to (frames, 2, 3) as the legs reach. The feet keep their orientations."""
    offsets, rotations = motion.offsets, motion.rotations.copy()
    thighs, shins = offsets[sk.KNEES], quat.rotate(rotations[:, sk.KNEES], offsets[sk.ANKLES])
    wanted = ankles - motion.joints[:, sk.HIPS]
    reach = np.minimum(quat.norm(wanted), longest_reach(motion))
    bend = _bend(thighs, shins, reach) - _bend(thighs, shins, quat.norm(thighs + shins))
    bending = quat.about(sk.KNEE_AXES, bend)
    rotations[:, sk.KNEES] = quat.multiply(bending, rotations[:, sk.KNEES])

    world = motion.world_rotations
    hips = ik.aim(world[:, sk.HIPS], thighs + quat.rotate(bending, shins), wanted)
    rotations[:, sk.HIPS] = quat.relative(world[:, sk.PELVIS, None], hips)
    rotations[:, sk.ANKLES] = quat.relative(quat.multiply(hips, rotations[:, sk.KNEES]), world[:, sk.ANKLES])
    return replace(motion, rotations=rotations)


def longest_reach(motion: Motion) -> np.ndarray:
    """(frames, 2, 1): how far each ankle may be taken from its hip, which is never less than it is."""
    straight = quat.norm(motion.offsets[sk.KNEES]) + quat.norm(motion.offsets[sk.ANKLES])
    return np.maximum(quat.norm(motion.joints[:, sk.ANKLES] - motion.joints[:, sk.HIPS]), _LONGEST_REACH * straight)


def _bend(thighs: np.ndarray, shins: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The knee's angle from straight at which a leg has this reach, by the law of cosines in the plane of its hinge."""
    in_plane = quat.norm(thighs[..., 1:]), quat.norm(shins[..., 1:])
    squared = reach**2 - (thighs + shins)[..., :1] ** 2
    cosine = (squared - in_plane[0] ** 2 - in_plane[1] ** 2) / (2 * in_plane[0] * in_plane[1])
    return np.arccos(np.clip(cosine, -1, 1))[..., 0]


def bearing(motion: Motion) -> tuple[np.ndarray, np.ndarray]:
    """How surely each foot bears on the floor from one frame to the next, and how far it slides then.

    Their shapes are (frames - 1, 2), from 0 to 1, and (frames - 1, 2, 3).
    """
    _, ends = surface.posed(motion)
    corners = ends[:, :4].reshape(motion.frames, 2, 4, 3)
    heights = (corners[1:, ..., 1] + corners[:-1, ..., 1]) / 2
    soles = heights.min(axis=2)
    shares = scipy.special.softmax(-heights / _ROLLING_M, axis=2)
    slides = (shares[..., None] * np.diff(corners, axis=0)).sum(axis=2) * _LEVEL

    above = np.maximum(soles - np.percentile(soles.min(axis=1), _FLOOR_PERCENTILE), 0)
    slow_m = _BEARING_M_S / motion.fps + _BEARING_SHARE * quat.norm(np.diff(motion.root, axis=0) * _LEVEL).mean()
    weights = lowness = np.exp(-((above / _BEARING_M) ** 2))
    # A body that travels otherwise than it steps drags every planted foot alike, so slowness is judged beside that.
    dragged = quat.rotate(quat.about(quat.Y, -heading(motion)[:-1, None]), slides)
    for _ in range(_PASSES):
        drag = np.average(dragged.reshape(-1, 3), axis=0, weights=weights.ravel())
        weights = lowness / (1 + (quat.norm(dragged - drag)[..., 0] / slow_m) ** 6)
    return weights, slides


def planted(motion: Motion) -> Motion:
    """The motion with each foot still while it bears. It makes up the distance in its swing, so strides fit the travel.

    A foot's shift c minimises Σ grip bearing² (Δc + slide)² + (c / return)² + (easing Δ²c)².
    """
    weights, slides = bearing(motion)
    identity = scipy.sparse.eye_array(motion.frames, format="csr")
    first = identity[1:] - identity[:-1]
    second = first[1:] - first[:-1]
    easing = (_EASING_S * motion.fps) ** 2 * second.T @ second
    shifts = np.zeros((motion.frames, 2, 3))
    for foot in range(2):
        weighted = first.T @ scipy.sparse.diags_array(_GRIP * weights[:, foot] ** 2)
        return_s = np.interp(np.append(weights[:, foot], weights[-1, foot]), (0, 1), _RETURN_S)
        system = weighted @ first + scipy.sparse.diags_array(1 / (return_s * motion.fps) ** 2) + easing
        shifts[:, foot] = scipy.sparse.linalg.spsolve(system.tocsc(), -weighted @ slides[:, foot])
    shifts /= (1 + (quat.norm(shifts) / _FURTHEST_M) ** 4) ** 0.25
    ankles = motion.joints[:, sk.ANKLES] + shifts
    return with_ankles_at(within_reach(motion, ankles), ankles)


def within_reach(motion: Motion, ankles: np.ndarray) -> Motion:
    """The motion with the pelvis lowered wherever its legs are too short for these ankles."""
    shortfall = (quat.norm(ankles - motion.joints[:, sk.HIPS]) - longest_reach(motion)).max(axis=(1, 2))
    sigma = _CROUCHING_S * motion.fps
    widened = scipy.ndimage.maximum_filter1d(np.clip(shortfall, 0, _DEEPEST_CROUCH_M), 2 * round(sigma) + 1)
    return replace(motion, root=motion.root - np.outer(smooth(widened, sigma), quat.Y))
