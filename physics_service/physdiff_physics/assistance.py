"""The residual force on the pelvis: its tiers, and the rules by which a stretch gets the least that will do.

A rollout keeps an array `offered`, with the tier for each row of its reference. The rules only ever raise it.
"""

import math
from typing import NamedTuple

import numpy as np

from physdiff_physics.compute.vectors import subroutine

FOLLOWED_M = 0.5  # the mean joint error under which a motion counts as followed
LOOSE_M = 0.08  # one past which a stretch is worth another try, though not more help


class Tier(NamedTuple):
    max_force_bw: float  # in body weights
    # The residual is a damped spring towards the reference.
    force_stiffness: float  # body weights per metre
    force_damping: float  # body weights per m/s
    torque_stiffness: float  # N·m per radian
    torque_damping: float  # N·m per rad/s; past the utmost tier's, the pelvis swings back at every step
    # Past either of these the body has slipped, and the tier is not enough.
    max_error_m: float  # the joints' mean distance from the reference
    max_drop_m: float  # the pelvis's, which only lift makes up


# Up to ASSISTED the force is horizontal. Above that it may lift too, while the body touches the floor.
UNASSISTED, ASSISTED, GENEROUS, UTMOST = range(4)
TIERS = (
    Tier(0.0, 0.0, 0.0, 0, 0, max_error_m=0.2, max_drop_m=0.1),
    Tier(0.15, 2.7, 0.405, 225, 9, max_error_m=0.4, max_drop_m=0.25),
    Tier(0.6, 5.4, 0.81, 450, 18, max_error_m=0.45, max_drop_m=0.1),
    Tier(2.0, 21.0, 1.8, 800, 24, max_error_m=FOLLOWED_M, max_drop_m=math.inf),
)
TORQUE_PER_BW = 500.0  # N·m of torque that count as much as one body weight of force: 75 at ASSISTED

# The same table by columns, which is how compiled code reads it.
_COLUMNS = np.ascontiguousarray(np.transpose(TIERS))
MAX_FORCE_BW, FORCE_STIFFNESS, FORCE_DAMPING, TORQUE_STIFFNESS, TORQUE_DAMPING, _MAX_ERROR_M, _MAX_DROP_M = _COLUMNS

# These are in frames.
_REWIND = 30  # a slip's cause comes before it shows, so more help starts a second earlier
_LONG_REWIND = 60  # an earlier start is tried before a higher tier
_RECOVERY = 20  # help goes on past the slip, for the body to regain its balance
_OUTLOOK = 8  # growing errors are extrapolated past a clip's end, so that no clip ends in a fall
_LEAN_ON = 4  # lift is renewed this far ahead, so it ends soon after the body stops taking it

_LEANING_BW = 0.08  # a body that takes this much lift would sink without it
_ROUNDING_BW = 1e-6  # an engine with single precision can round a capped force to over its cap

GIVE_UP = -1


@subroutine
def has_slipped(errors: np.ndarray, drops: np.ndarray, row: int, tier: int, is_last: bool) -> bool:
    """Say whether the joint error or the pelvis's drop at `row` is more than the tier allows. NaN is."""
    error, drop = errors[row], drops[row]
    if is_last and tier < GENEROUS:
        error += _OUTLOOK * max(error - errors[row - 1], 0.0)
        drop += _OUTLOOK * max(drop - drops[row - 1], 0.0)
    return not (error <= _MAX_ERROR_M[tier] and drop <= _MAX_DROP_M[tier])


def escalate(offered: np.ndarray, row: int, last: int, tier: int) -> int:
    """Offer more help around a slip at `row`, in a clip that ends at row `last`.

    Returns the row from which to try again, or `GIVE_UP` if there is no more to offer.
    """
    start = max(row - _LONG_REWIND, 0)
    if offered[start:row].min() >= tier:
        if tier == UTMOST:
            return GIVE_UP
        start = max(row - _REWIND, 0)
        tier += 1
    # What had this much help already may have taken a search to get through, and would be lost by going back over it.
    start += int(np.argmax(offered[start:row] < tier))
    _offer(offered, start, min(row + _RECOVERY, last), tier)
    return start


@subroutine
def keep_lifting(offered: np.ndarray, row: int, last: int, tier: int, lift_bw: float) -> None:
    """Go on offering lift to a body that leans on it."""
    if lift_bw > _LEANING_BW:
        _offer(offered, row, min(row + _LEAN_ON, last), max(tier, GENEROUS))


@subroutine
def raise_sunken_draft(offered: np.ndarray, row: int, last: int, drop: float) -> None:
    """Offer the utmost help to a draft that sinks, or the sampler would go on from a body that has sunk."""
    if drop > _MAX_DROP_M[GENEROUS]:
        _offer(offered, row, min(row + _RECOVERY, last), UTMOST)


@subroutine
def _offer(offered: np.ndarray, start: int, stop: int, tier: int) -> None:
    for row in range(start, stop):
        offered[row] = max(offered[row], tier)


def is_support(force_bw: np.ndarray, torque_nm: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """Say in which frames a residual that was used is more than the ASSISTED tier allows."""
    used_bw = np.maximum(force_bw, torque_nm / TORQUE_PER_BW)
    return (used_bw > MAX_FORCE_BW[ASSISTED] + _ROUNDING_BW) | (lift > 0)
