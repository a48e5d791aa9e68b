"""Characters that follow references, one control step at a time. Training and projection both drive this."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff_physics.character import NQ, Character
from physdiff_physics.controller import kernels
from physdiff_physics.controller.observation import OBSERVATIONS
from physdiff_physics.controller.worlds import ACTIONS, POSE_COLUMNS, Worlds
from physdiff_physics.engine import Engine, MujocoEngine

_WORLDS_PER_THREAD = 128  # fewer than this, and handing a kernel to a thread costs more than it saves


class Tracker:
    """World i holds characters[i]. `ids` are always sorted int32 indices of worlds."""

    def __init__(self, characters: Sequence[Character], reference: np.ndarray, threads: int) -> None:
        count = len(characters)
        self._threads = min(threads, count)
        self._pool = ThreadPoolExecutor(self._threads)
        self._engine: Engine = MujocoEngine(characters, self._threads)
        surfaces = [character.surface for character in characters]
        self.worlds = Worlds(
            reference=reference,
            frame=np.zeros(count, dtype=np.int64),
            last=np.zeros(count, dtype=np.int64),
            help=np.zeros(count, dtype=np.int64),
            offsets=np.array([character.offsets for character in characters]),
            capsules=np.array(
                [np.column_stack([s.ends.reshape(-1, 6), s.radii, s.masses / s.masses.sum()]) for s in surfaces]
            ),
            attributes=np.array([character.attributes for character in characters]),
            mass=np.array([character.mass for character in characters]),
            strength=np.array([character.strength for character in characters]),
            qpos=self._engine.qpos,
            qvel=self._engine.qvel,
            targets=self._engine.targets,
            wrench=self._engine.wrench,
            pose=np.zeros((count, JOINTS, POSE_COLUMNS)),
            goal=np.zeros((count, JOINTS, POSE_COLUMNS)),
            scratch=np.zeros((count, JOINTS, POSE_COLUMNS)),
            action=np.zeros((count, ACTIONS)),
            action_change=np.zeros(count),
            acceleration=np.zeros((count, JOINTS, 3)),
            observation=np.zeros((count, OBSERVATIONS), dtype=np.float32),
            reward=np.zeros(count, dtype=np.float32),
            error=np.zeros(count),
        )

    def place(self, ids: np.ndarray, frames: np.ndarray, states: np.ndarray, actions: np.ndarray | float = 0) -> None:
        """Put worlds at rows of the reference, in the given states."""
        self._engine.restart(ids)
        w = self.worlds
        w.acceleration[ids] = 0
        w.frame[ids], w.qpos[ids], w.qvel[ids], w.action[ids] = (
            frames,
            states[:, :NQ],
            states[:, NQ:],
            actions,
        )

    def observe(self, ids: np.ndarray) -> np.ndarray:
        self._run(kernels.observe_all, ids)
        return self.worlds.observation if len(ids) == len(self.worlds.frame) else self.worlds.observation[ids]

    def step(self, ids: np.ndarray, actions: np.ndarray) -> None:
        """Act on worlds that were just observed. Afterwards `worlds` has their rewards and errors."""
        self._run(kernels.act_all, ids, actions)
        self._engine.step(ids)
        self._run(kernels.score_all, ids)

    def _run(self, kernel: Callable[..., None], *rows: np.ndarray) -> None:
        parts = min(self._threads, len(rows[0]) // _WORLDS_PER_THREAD)
        if parts <= 1:
            kernel(self.worlds, *rows)
        else:
            list(self._pool.map(kernel, [self.worlds] * parts, *(np.array_split(each, parts) for each in rows)))
