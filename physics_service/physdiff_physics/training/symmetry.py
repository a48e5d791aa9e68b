"""Left-right mirror images of observations and actions, which let each sample teach both sides of the body."""

import numpy as np
import torch

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_physics import reference
from physdiff_physics.body import DOFS, DRIVEN, MOTORS, QVEL_AT, ROOT_DOFS, Body
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.tracker import Tracker

_AXIAL, _POLAR = (1, -1, -1), (-1, 1, 1)  # how a rotation and a direction change across the plane x = 0
_POSES = 64  # enough that no two columns agree by chance


class Mirror:
    """In a mirror image, each column is some column of the original, times a sign."""

    def __init__(self, device: str) -> None:
        action_order, action_signs = _action_columns()
        observation_order, observation_signs = _observation_columns(action_order, action_signs)
        self._action_order = torch.tensor(action_order, device=device)
        self._action_signs = torch.tensor(action_signs, dtype=torch.float32, device=device)
        self._observation_order = torch.tensor(observation_order, device=device)
        self._observation_signs = torch.tensor(observation_signs, dtype=torch.float32, device=device)

    def actions(self, x: torch.Tensor) -> torch.Tensor:
        return x[..., self._action_order] * self._action_signs

    def observations(self, x: torch.Tensor) -> torch.Tensor:
        return x[..., self._observation_order] * self._observation_signs


def _action_columns() -> tuple[np.ndarray, np.ndarray]:
    order: list[int] = []
    signs: list[int] = []
    for joint in DRIVEN:
        first_motor = QVEL_AT[sk.MIRRORED[joint]] - ROOT_DOFS
        order += range(first_motor, first_motor + DOFS[joint])
        signs += _AXIAL[: DOFS[joint]]
    order += range(MOTORS, ACTIONS)  # the residual's force and torque
    signs += _POLAR + _AXIAL
    return np.array(order), np.array(signs)


def _observation_columns(action_order: np.ndarray, action_signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Observe random poses and their mirror images, and see which column became which, with what sign."""
    rng = np.random.default_rng(0)
    motion = Motion(rng.normal(0, 0.1, (_POSES, 3)), quat.from_rotvec(rng.normal(0, 0.3, (_POSES, sk.JOINTS, 3))))
    actions = rng.normal(size=(_POSES, ACTIONS))
    plain = _observations(motion, actions)
    mirrored = _observations(motion.mirrored(), actions[:, action_order] * action_signs)

    columns = plain.shape[1]
    candidates = np.hstack([plain, -plain])
    misfit = np.abs(mirrored[:, :, None] - candidates[:, None]).max(axis=0)
    best = np.argmin(misfit - 1e-3 * np.eye(columns, 2 * columns), axis=1)  # a constant column stays where it is
    assert misfit[np.arange(columns), best].max() < 1e-2, "the observation has a column with no mirror image"
    return best % columns, np.where(best < columns, 1, -1)


def _observations(motion: Motion, actions: np.ndarray) -> np.ndarray:
    """Observe a world at each frame, whose body is in the pose of another frame."""
    states = reference.prepare(motion).states
    states[:, 1] -= 0.2  # so that the soles' heights are under their cap
    tracker = Tracker([Body(sk.OFFSETS)] * _POSES, states)
    tracker.reset(np.ones(_POSES, dtype=bool), np.arange(_POSES), np.roll(states, 5, axis=0).astype(np.float64))
    tracker.worlds.last[:] = _POSES - 1
    tracker.worlds.action[:] = actions
    return tracker.observe()
