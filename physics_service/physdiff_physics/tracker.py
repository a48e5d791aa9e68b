"""Characters that follow references, one control step at a time. Training and projection both drive this."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff_physics.character import Character
from physdiff_physics.controller.action import act
from physdiff_physics.controller.observation import OBSERVATIONS, observe
from physdiff_physics.controller.reward import score
from physdiff_physics.controller.vectors import subroutine
from physdiff_physics.controller.worlds import ACTIONS, POSE_COLUMNS, Worlds, place
from physdiff_physics.engine import Array, Engine, EngineMaker, MujocoEngine


@subroutine
def _act(w: Worlds, i: int, actions: np.ndarray) -> None:
    act(w, i, actions[i])


@subroutine
def _place(w: Worlds, i: int, warm_start: np.ndarray, frames: np.ndarray, states: np.ndarray) -> None:
    place(w, i, warm_start, frames[i], states[i])


class Tracker:
    """World i holds characters[i]. The worlds are on `threads` of the CPU, unless `gpu` is given."""

    def __init__(
        self, characters: Sequence[Character], reference: np.ndarray, threads: int, gpu: EngineMaker | None = None
    ) -> None:
        count = len(characters)
        engine: Engine = gpu(characters) if gpu else MujocoEngine(characters, threads)
        worlds = Worlds(
            reference=reference,
            frame=np.zeros(count, dtype=np.int64),
            last=np.zeros(count, dtype=np.int64),
            help=np.zeros(count, dtype=np.int64),
            offsets=np.array([character.offsets for character in characters]),
            capsules=np.array([character.capsules for character in characters]),
            attributes=np.array([character.attributes for character in characters]),
            mass=np.array([character.mass for character in characters]),
            strength=np.array([character.strength for character in characters]),
            qpos=engine.qpos,
            qvel=engine.qvel,
            targets=engine.targets,
            wrench=engine.wrench,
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
        self.engine, self.worlds = engine, Worlds(*map(engine.put, worlds))
        self.actions = engine.put(np.zeros((count, ACTIONS), dtype=np.float32))  # for the next `move`
        self._observe, self._score = (engine.kernel(each, engine.running, self.worlds) for each in (observe, score))
        self._act = engine.kernel(_act, engine.running, self.worlds, self.actions)

    def place(self, where: Any, frames: Any, states: Any) -> None:
        """Put the worlds in a mask at rows of the reference, in the given states. Each has a row for every world."""
        where, frames, states = map(self.engine.put, (where, frames, states))
        self.engine.kernel(_place, where, self.worlds, self.engine.warm_start, frames, states)()

    def observe(self) -> Array:
        self._observe()
        return self.worlds.observation

    def move(self) -> None:
        """Take `actions` in worlds that were just observed."""
        self._act()
        self.engine.step()

    def step(self, actions: Any) -> None:
        """Move, and score: afterwards `worlds` has the rewards and errors."""
        self.actions[:] = self.engine.put(actions)
        self.move()
        self._score()
