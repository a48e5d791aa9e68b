"""Turns a body away from the way that it travels, and keeps its footsteps. A run becomes a strafe, with crossing legs.

The denoiser has seen almost no one go sideways or diagonally at any speed, and given such a path it only shuffles.
"""

import math
from dataclasses import replace

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_orchestrator.directing import legs

_NEAR = math.radians(25)  # to a prompt's own direction, which the denoiser then draws as it is asked for
_FURTHEST_FORWARDS = math.radians(100)
_LEGS_SHARE = 0.5  # of the turn, that the knees and the feet make
_CROSSING_M = 0.13  # to each side of the line of travel, so that one leg passes behind the other


def drawable(wanted: complex, own: complex) -> complex:
    """The velocity to ask of the denoiser, from which `turned` can make the wanted one. `own` is the prompt's."""
    if abs(np.angle(wanted * own.conjugate())) < _NEAR:
        return wanted
    return complex(abs(wanted) if abs(np.angle(wanted)) <= _FURTHEST_FORWARDS else -abs(wanted))


def turned(motion: Motion, directions: np.ndarray, turn: float) -> Motion:
    """The motion along the same line, facing so many radians further left. It travels in these directions (frames,)."""
    to_world = np.exp(1j * directions)[:, None]
    from_pelvis = motion.joints[:, sk.ANKLES] - motion.root[:, None]
    places = ((from_pelvis[..., 2] + 1j * from_pelvis[..., 0]) / to_world).mean(axis=0)  # along the line, and across it
    middle, half = places.mean(), (places[0] - places[1]) / 2
    crossing_m = math.copysign(_CROSSING_M * sk.size(motion.offsets), half.imag)
    across = half.imag + (crossing_m - half.imag) * math.sin(turn) ** 2
    half = complex((half * np.exp(1j * turn)).real, across)
    shifts = (middle * np.exp(1j * turn) + np.array([half, -half]) - places) * to_world
    ankles = motion.joints[:, sk.ANKLES] + np.stack([shifts.imag, np.zeros(shifts.shape), shifts.real], axis=-1)

    turns = np.where(sk.PARTS == sk.LOWER, _LEGS_SHARE * turn, turn)
    turns[sk.PELVIS] = turn
    world = quat.multiply(quat.about(quat.Y, turns), motion.world_rotations)
    facing_away = replace(motion, rotations=sk.local_from_world(world))
    return legs.with_ankles_at(legs.within_reach(facing_away, ankles), ankles)
