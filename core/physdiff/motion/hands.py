"""How the fingers lie in a hand that is closed by some amount.

That is the same array on every rig: (frames, 2 hands, 5 fingers, 3 bones, 3), the direction of each bone in its palm's
frame, whose axes point along the hand, towards the thumb, and out of the palm. Directions mean the same in any rest
pose, and a mirror image only swaps the hands.
"""

import numpy as np

from physdiff.motion import quaternion as quat

THUMB, FINGERS, BONES = 0, 5, 3
FIST_RADIANS = 1.4  # the mean bend of a finger's joints in a fist

_BEND_SHARES = np.array([1.0, 1.2, 0.8])  # of that bend, from the knuckle outwards
_SPLAY = np.array([0.1, 0.0, -0.08, -0.18])  # radians towards the thumb, of each finger of a flat hand
_OPEN_THUMB = np.array([[0.7, 0.65, 0.3], [0.8, 0.55, 0.25], [0.85, 0.5, 0.15]])
_FIST_THUMB = np.array([[0.8, 0.4, 0.45], [0.8, -0.25, 0.55], [0.3, -0.95, 0.1]])  # across the fingers


def curled(closures: np.ndarray) -> np.ndarray:
    """How the fingers lie in hands that are closed this far (frames, 2)."""
    closed = closures[..., None, None]
    bend = closed * FIST_RADIANS * np.cumsum(_BEND_SHARES)
    splay = (1 - closed) * _SPLAY[:, None]
    long_fingers = np.stack(np.broadcast_arrays(np.cos(bend), splay, np.sin(bend)), axis=-1)
    thumb = _OPEN_THUMB + closed**2 * (_FIST_THUMB - _OPEN_THUMB)  # it closes last
    return quat.unit(np.concatenate([thumb[:, :, None], long_fingers], axis=2))
