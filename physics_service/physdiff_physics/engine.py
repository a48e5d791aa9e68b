"""The simulator, behind the few things that tracking needs from one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import mujoco
import numpy as np
from mujoco import batch

from physdiff_physics.character import SUBSTEPS, Character
from physdiff_physics.controller import kernels
from physdiff_physics.policy import Policy

Array = Any  # an engine's own kind: a NumPy array, or a torch tensor on its device

_DIVERGED = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1)
_WORLDS_PER_THREAD = 128  # fewer than this, and handing a kernel to a thread costs more than it saves

_logging = mujoco.MjLogConfig.get()
_logging.logto_file = _logging.logto_console = False  # a divergence is handled here, and must leave no file behind
_logging.set()


class Engine(Protocol):
    """Many worlds with one character each, and the device that they are on. The arrays are live, a row per world."""

    qpos: Array
    qvel: Array
    targets: Array  # each motor's PD target
    wrench: Array  # force and torque on the pelvis, in the world's frame
    ground_forces: Array  # on the left foot and then the right, over the last substep
    warm_start: Array  # all that a world remembers of its past
    running: Array  # bool, at first all true; a world that is not running may lose its state
    steps_per_look: int  # how many steps to queue before the host waits for a result

    def step(self) -> None:
        """Advance the running worlds one control period. One that diverges holds NaN and disturbs no other."""

    def check(self) -> None:
        """Raise if a step has left out contacts or constraints for want of room. It may wait for the device."""

    def put(self, array: Any) -> Array:
        """Onto the device, without a copy if it is there already."""

    def get(self, array: Array) -> np.ndarray: ...

    def kernel(self, function: Callable[..., None], where: Array, *arguments: Any) -> Callable[[], None]:
        """What calls `function(arguments[0], i, *arguments[1:])` for each world i that is in the mask `where`."""

    def actor(self, policy: Policy, observations: Array, actions: Array) -> Callable[[], None]:
        """What fills the running worlds' actions from their observations."""


EngineMaker = Callable[[Sequence[Character]], Engine]


class MujocoEngine:
    """MuJoCo's thread pool on the CPU. Results do not depend on the number of threads."""

    steps_per_look = 1
    put = get = staticmethod(np.asarray)

    def __init__(self, characters: Sequence[Character], threads: int) -> None:
        count = len(characters)
        self._batch = batch.Batch(characters[0].model, count, min(threads, count))
        self._batch.set_models([character.model for character in characters])
        fields = "qpos", "qvel", "ctrl", "qacc_warmstart", "xfrc_applied"
        self.qpos, self.qvel, self.targets, self.warm_start, wrenches = map(self._batch.bind, fields)
        self.wrench, self.running = wrenches[:, 1], np.ones(count, dtype=bool)
        self.ground_forces = self._batch.bind("sensordata")
        self._warnings = self._batch.warning[:, _DIVERGED, 1]
        self._parts = max(1, min(threads, count // _WORLDS_PER_THREAD))
        self._pool = ThreadPoolExecutor(self._parts)

    def step(self) -> None:
        try:
            self._batch.step(self._which(), SUBSTEPS)
        except batch.SimulationError as error:
            self.qpos[error.ids] = np.nan
        # MuJoCo puts a world that diverged back in its rest pose, which could pass for a result.
        if np.count_nonzero(self._warnings):
            self.qpos[self._warnings.any(axis=1)] = np.nan
            self._warnings[:] = 0

    def check(self) -> None:
        """A model's memory has room for every contact at once."""

    def kernel(self, function: Callable[..., None], where: Array, *arguments: Any) -> Callable[[], None]:
        loop, edges = kernels.on_cpu(function), [n * len(where) // self._parts for n in range(self._parts + 1)]
        if self._parts == 1:
            return partial(loop, *edges, where, *arguments)

        def shared_out() -> None:
            list(self._pool.map(lambda start, stop: loop(start, stop, where, *arguments), edges, edges[1:]))

        return shared_out

    def actor(self, policy: Policy, observations: Array, actions: Array) -> Callable[[], None]:
        def decide() -> None:
            rows = slice(None) if self._which() is None else self.running
            actions[rows] = policy(observations[rows])

        return decide

    def _which(self) -> np.ndarray | None:
        """None for all worlds, which is quicker than a mask."""
        return self.running if np.count_nonzero(self.running) < len(self.running) else None
