"""MuJoCo, on the CPU and in double precision."""

import copy
from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco import batch

from physdiff_physics import scene
from physdiff_physics.body import SUBSTEPS, Body
from physdiff_physics.engines.model import PELVIS_LINK, model_of, shape_slots

_DIVERGED = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1)

_logging = mujoco.MjLogConfig.get()
_logging.logto_file = _logging.logto_console = False  # a divergence is handled here, and must leave no file behind
_logging.set()


class MujocoEngine:
    """An `Engine` on MuJoCo's thread pool. Results do not depend on the number of threads."""

    def __init__(self, bodies: Sequence[Body], slots: int = 0, threads: int = 1) -> None:
        self._bodies = bodies
        self._models = models = [model_of(body, slots) for body in bodies]
        self._batch = batch.Batch(models[0], len(models), min(threads, len(models)))
        self._batch.set_models(models)
        self.qpos = self._batch.bind("qpos")
        self.qvel = self._batch.bind("qvel")
        self.targets = self._batch.bind("ctrl")
        self.warm_start = self._batch.bind("qacc_warmstart")
        self._applied = self._batch.bind("xfrc_applied")[:, PELVIS_LINK]
        self.wrench = self._applied.copy()
        self.ground_forces = self._batch.bind("sensordata")
        self.running = np.ones(len(models), dtype=bool)
        self.slots = np.tile(scene.EMPTY, (len(models), slots, 1))
        self._modelled = self.slots[..., : scene.GAP].copy()  # the boxes that the models hold
        self._divergences = self._batch.warning[:, _DIVERGED, 1]  # how often each warning was raised

    def step(self) -> None:
        if self.slots.size:
            self._update_models()
        self._applied[:] = self.wrench
        all_running = np.count_nonzero(self.running) == len(self.running)
        try:
            self._batch.step(None if all_running else self.running, SUBSTEPS)  # None is quicker than a mask
        except batch.SimulationError as error:
            self.qpos[error.ids] = np.nan
        # MuJoCo puts a world that diverged back in its rest pose, which could pass for a result.
        if np.count_nonzero(self._divergences):
            self.qpos[self._divergences.any(axis=1)] = np.nan
            self._divergences[:] = 0

    def _update_models(self) -> None:
        """Put the slots' boxes into the models. Worlds with the same body and boxes, as in a search, share one."""
        changed = np.flatnonzero((self.slots[..., : scene.GAP] != self._modelled).any(axis=(1, 2)))
        if not changed.size:
            return
        self._modelled[changed] = self.slots[changed, :, : scene.GAP]
        made: dict[tuple[Body, bytes], mujoco.MjModel] = {}
        for world in changed.tolist():
            boxes = self._modelled[world]
            key = self._bodies[world], boxes.tobytes()
            if key not in made:
                made[key] = model = copy.copy(self._models[world])
                model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # its tree holds the empty slots
                shape_slots(boxes, model.geom_size, model.geom_aabb, model.geom_rbound, model.geom_pos, model.geom_quat)
            self._models[world] = made[key]
        self._batch.set_models(self._models)

    def check(self) -> None:
        """Never raise: a model's memory has room for every contact at once."""
