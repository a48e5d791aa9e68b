"""Bodies that follow references, one control step at a time. Training and projection both drive this."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from physdiff.motion.report import Box
from physdiff.motion.skeleton import JOINTS
from physdiff_physics import backends, scene
from physdiff_physics.backends import Backend
from physdiff_physics.body import Body
from physdiff_physics.compute.interface import Array, map_arrays
from physdiff_physics.compute.vectors import subroutine
from physdiff_physics.controller.action import act
from physdiff_physics.controller.observation import OBSERVATIONS, observe
from physdiff_physics.controller.reward import score
from physdiff_physics.controller.worlds import ACTIONS, POSE_COLUMNS, Worlds, reset
from physdiff_physics.engines.interface import Engine

_FIRST_PER_WORLD = Worlds._fields.index("scene")


class Tracker:
    """Worlds that follow rows of `reference`. World i holds bodies[i].

    It starts in scenes[i], counting round if they are fewer, and `worlds.scene` moves it to another.
    With none, every world has a bare floor.
    """

    def __init__(
        self,
        bodies: Sequence[Body],
        reference: np.ndarray,
        backend: Backend = backends.DEFAULT,
        scenes: Sequence[Sequence[Box]] | None = None,
    ) -> None:
        scenes = scenes or [()]
        self.engine = backend.make_engine(bodies, scenes)
        self.compute = compute = backend.compute
        self.worlds: Worlds = map_arrays(compute.put, _new_worlds(bodies, reference, scenes, self.engine))
        self.actions = compute.put(np.zeros((len(bodies), ACTIONS), dtype=np.float32))  # for the next `move`
        running = self.worlds.running
        self._observe = compute.kernel(observe, running, self.worlds)
        self._act = compute.kernel(_act, running, self.worlds, self.actions)
        self._score = compute.kernel(score, running, self.worlds)

    def reset(self, where: Any, rows: Any, states: Any) -> None:
        """Put the worlds in the mask `where` at `rows` of the reference, in `states`. Each has a row per world."""
        where, rows, states = map(self.compute.put, (where, rows, states))
        self.compute.kernel(_reset, where, self.worlds, rows, states)()

    def copy_worlds(self, sources: np.ndarray) -> None:
        """Make world i a copy of world sources[i], which has the same body."""
        for array in self.worlds[_FIRST_PER_WORLD:]:
            array[:] = array[sources]

    def observe(self) -> Array:
        self._observe()
        return self.worlds.observation

    def move(self) -> None:
        """Take `actions` in worlds that were just observed."""
        self._act()
        self.engine.step()

    def step(self, actions: Any) -> None:
        """Move, and score: afterwards `worlds` has the rewards and errors."""
        self.actions[:] = self.compute.put(actions)
        self.move()
        self._score()


def _new_worlds(
    bodies: Sequence[Body], reference: np.ndarray, scenes: Sequence[Sequence[Box]], engine: Engine
) -> Worlds:
    count = len(bodies)
    packed = cache(scene.pack)  # the worlds of a search repeat one scene
    return Worlds(
        reference=reference,
        boxes=np.concatenate([packed(tuple(boxes)) for boxes in scenes]),
        scene_bounds=np.cumsum([0, *map(len, scenes)]),
        scene=np.arange(count) % len(scenes),
        row=np.zeros(count, dtype=np.int64),
        last=np.zeros(count, dtype=np.int64),
        tier=np.zeros(count, dtype=np.int64),
        offsets=np.array([body.offsets for body in bodies]),
        capsules=np.array([body.capsules for body in bodies]),
        attributes=np.array([body.attributes for body in bodies]),
        mass=np.array([body.mass for body in bodies]),
        strength=np.array([body.strength for body in bodies]),
        qpos=engine.qpos,
        qvel=engine.qvel,
        targets=engine.targets,
        wrench=engine.wrench,
        warm_start=engine.warm_start,
        running=engine.running,
        slots=engine.slots,
        pose=np.zeros((count, JOINTS, POSE_COLUMNS)),
        goal=np.zeros((count, JOINTS, POSE_COLUMNS)),
        reached=np.zeros((count, JOINTS, POSE_COLUMNS)),
        action=np.zeros((count, ACTIONS)),
        action_change=np.zeros(count),
        acceleration=np.zeros((count, JOINTS, 3)),
        observation=np.zeros((count, OBSERVATIONS), dtype=np.float32),
        reward=np.zeros(count, dtype=np.float32),
        error=np.zeros(count),
    )


@subroutine
def _act(w: Worlds, i: int, actions: np.ndarray) -> None:
    act(w, i, actions[i])


@subroutine
def _reset(w: Worlds, i: int, rows: np.ndarray, states: np.ndarray) -> None:
    reset(w, i, rows[i], states[i])
