"""Root motion, as games have it: the part of a body's travel that moves the character, and not just its hips.

As in `track`, a place on the floor is the complex number z + ix, and a turn by θ is a product with e^(iθ).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import scene
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth
from physdiff.motion.track import Track, wrapped

_SMOOTHING_S = 0.3  # leaves most of a stride's sway and twist on the hips
_SHUFFLE_M = 0.15  # on a body of size 1: an ankle that stays this near its place has taken no step
_LEAST_TURN = np.radians(20)  # a heading that varies by less is the hips' own twist


@dataclass(frozen=True)
class RootPath:
    """Where the root is in each frame. It is on the ground under the body, upright, and starts unturned."""

    positions: np.ndarray  # (frames, 3)
    rotations: np.ndarray  # (frames, 4)

    def seen_from(self, positions: np.ndarray, rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions (frames, 3) and rotations (frames, 4) in the world, as they are in the root's frame."""
        back = quat.inverse(self.rotations)
        return quat.rotate(back, positions - self.positions), quat.multiply(back, rotations)

    def in_frame(self, turn: np.ndarray, scale: float) -> Self:
        """The same path in a world that is turned and scaled."""
        rotations = quat.multiply(turn, quat.multiply(self.rotations, quat.inverse(turn)))
        return replace(self, positions=scale * quat.rotate(turn, self.positions), rotations=rotations)


def path(motion: Motion, root: str) -> RootPath:
    """What a root "bone" carries, or what is taken out to leave a motion "in-place".

    A loop's root keeps one speed and one rate of turn. Any other follows the hips, smoothly. In place, it does not
    turn, since the turn would be lost.
    """
    if motion.loop:
        track, heights = _steady(motion), np.linspace(0, motion.root[-1, 1] - motion.root[0, 1], motion.frames)
    else:
        track, heights = _following(motion), _ground(motion)
    headings = track.headings if motion.loop or root == "bone" else np.zeros(motion.frames)
    positions = np.column_stack([track.positions.imag, heights, track.positions.real])
    return RootPath(positions, quat.about(quat.Y, headings))


def _steady(loop: Motion) -> Track:
    """The line or arc that the hips sway about. From it, they are in the same place in the first and the last frame."""
    hips, share = Track.of(loop), np.linspace(0, 1, loop.frames)
    _, y, _, w = quat.multiply(loop.rotations[-1, sk.PELVIS], quat.inverse(loop.rotations[0, sk.PELVIS]))
    roughly = hips.headings[-1] - hips.headings[0]  # which counts whole turns
    headings = share * (roughly + wrapped(2 * np.arctan2(y, w) - roughly))
    facing = np.exp(1j * headings)

    step = (np.diff(hips.positions) / facing[:-1]).mean()  # in the root's own frame
    arc = hips.positions[0] + step * np.concatenate([[0], np.cumsum(facing[:-1])])
    arc += share * (hips.positions[-1] - arc[-1])
    mean_sway = ((hips.positions - arc) / facing)[:-1].mean()
    return Track(arc + mean_sway * facing, headings)


def _following(motion: Motion) -> Track:
    """The hips' track without its sway. Under a body that takes no step, it is still."""
    hips, sigma = Track.of(motion), _SMOOTHING_S * motion.fps
    ankles = motion.joints[:, sk.ANKLES][..., ::2]
    if np.ptp(ankles, axis=0).max(axis=1).min() < _SHUFFLE_M * sk.size(motion.offsets):
        return Track(np.full(motion.frames, hips.positions[0]), np.zeros(motion.frames))
    margin = round(4 * sigma)  # carried on past each end, so that the root starts and stops under the hips
    longer = np.pad(hips.positions, margin, mode="reflect", reflect_type="odd")
    headings = smooth(np.pad(hips.headings, margin, mode="reflect"), sigma)[margin : margin + motion.frames]
    turns = headings - headings[0] if np.ptp(headings) > _LEAST_TURN else np.zeros(motion.frames)
    return Track(smooth(longer, sigma)[margin : margin + motion.frames], turns)


def _ground(motion: Motion) -> np.ndarray:
    """(frames,): the height of what the lower foot is over, smoothed."""
    if not motion.scene:
        return np.zeros(motion.frames)
    heights = scene.ground_height(motion.scene, motion.joints[:, sk.ANKLES]).min(axis=1)
    return smooth(heights, _SMOOTHING_S * motion.fps)
