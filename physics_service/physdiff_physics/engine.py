"""The simulator, behind the few things that tracking needs from one."""

from collections.abc import Sequence
from typing import Protocol

import mujoco
import numpy as np
from mujoco import batch

from physdiff_physics.character import SUBSTEPS, Character

_DIVERGED = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1)

_logging = mujoco.MjLogConfig.get()
_logging.logto_file = _logging.logto_console = False  # a divergence is handled here, and must leave no file behind
_logging.set()


class Engine(Protocol):
    """Many worlds with one character each. The arrays are live, with a row per world; ids are sorted."""

    qpos: np.ndarray
    qvel: np.ndarray
    targets: np.ndarray  # each motor's PD target
    wrench: np.ndarray  # force and torque on the pelvis, in the world's frame

    def restart(self, ids: np.ndarray) -> None:
        """Forget everything about these worlds' past, before their state is set."""

    def step(self, ids: np.ndarray) -> None:
        """Advance one control period. A world that diverges holds NaN and disturbs no other."""


class MujocoEngine:
    """MuJoCo's thread pool on the CPU. Results do not depend on the number of threads."""

    def __init__(self, characters: Sequence[Character], threads: int) -> None:
        self._batch = batch.Batch(characters[0].model, len(characters), threads)
        self._batch.set_models([character.model for character in characters])
        self.qpos, self.qvel, self.targets = map(self._batch.bind, ("qpos", "qvel", "ctrl"))
        self.wrench = self._batch.bind("xfrc_applied")[:, 1]
        self._warm_start = self._batch.bind("qacc_warmstart")
        self._warnings = self._batch.warning[:, _DIVERGED, 1]

    def restart(self, ids: np.ndarray) -> None:
        self._warm_start[ids] = self._warnings[ids] = 0

    def step(self, ids: np.ndarray) -> None:
        try:
            self._batch.step(ids, SUBSTEPS)
        except batch.SimulationError as error:
            self.qpos[error.ids] = np.nan
        # MuJoCo puts a world that diverged back in its rest pose, which could pass for a result.
        if self._warnings.any():
            self.qpos[self._warnings.any(axis=1)] = np.nan
