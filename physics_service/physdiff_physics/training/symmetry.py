"""Left-right mirror images of observations and actions, which let each sample teach both sides of the body."""

import numpy as np
import torch

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_physics import reference
from physdiff_physics.character import DOFS, DRIVEN, MOTORS, QVEL_AT, Character
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.tracker import Tracker

_AXIAL, _POLAR = (1, -1, -1), (-1, 1, 1)  # how a rotation and a direction change across the plane x = 0


class Mirror:
    def __init__(self, device: str) -> None:
        motors = [QVEL_AT[sk.MIRRORED[joint]] - 6 + k for joint in DRIVEN for k in range(DOFS[joint])]
        order = np.array([*motors, *range(MOTORS, ACTIONS)])
        signs = np.array([*(sign for joint in DRIVEN for sign in _AXIAL[: DOFS[joint]]), *_POLAR, *_AXIAL])
        self._action, self._observation = (
            (torch.tensor(columns, device=device), torch.tensor(flips, dtype=torch.float32, device=device))
            for columns, flips in ((order, signs), _match_columns(order, signs))
        )

    def actions(self, x: torch.Tensor) -> torch.Tensor:
        return x[..., self._action[0]] * self._action[1]

    def observations(self, x: torch.Tensor) -> torch.Tensor:
        return x[..., self._observation[0]] * self._observation[1]


def _match_columns(action_order: np.ndarray, action_signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Observe random poses and their mirror images, and see which column became which, with what sign."""
    rng, frames = np.random.default_rng(0), 64
    motion = Motion(rng.normal(0, 0.1, (frames, 3)), quat.from_rotvec(rng.normal(0, 0.3, (frames, sk.JOINTS, 3))))
    actions, seen = rng.normal(size=(frames, ACTIONS)), []
    for each, action in (motion, actions), (motion.mirrored(), actions[:, action_order] * action_signs):
        states = reference.prepare(each).states
        states[:, 1] -= 0.2  # so that the soles' heights are under their cap
        tracker = Tracker([Character(sk.OFFSETS)] * frames, states, threads=1)
        tracker.place(np.ones(frames, dtype=bool), np.arange(frames), np.roll(states, 5, axis=0).astype(np.float64))
        tracker.worlds.last[:], tracker.worlds.action[:] = frames - 1, action
        seen.append(tracker.observe())
    plain, mirrored = seen
    columns = plain.shape[1]
    misfit = np.abs(mirrored[:, :, None] - np.hstack([plain, -plain])[:, None]).max(axis=0)
    best = np.argmin(misfit - 1e-3 * np.eye(columns, 2 * columns), axis=1)  # a constant column stays where it is
    assert misfit[np.arange(columns), best].max() < 1e-2, "the observation has a column with no mirror image"
    return best % columns, np.where(best < columns, 1, -1)
