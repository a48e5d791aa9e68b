"""Thousands of worlds in MuJoCo Warp, in single precision. Their arrays are torch tensors that share Warp's memory.

Warp's stream is a blocking one, so its work keeps its place among torch's and Numba's on the default stream.
"""

from collections.abc import Sequence
from typing import Self

import mujoco_warp as mjw
import numpy as np
import torch
import warp as wp

from physdiff.errors import PhysDiffError
from physdiff.motion import skeleton
from physdiff_physics import scene
from physdiff_physics.body import SUBSTEPS, Body
from physdiff_physics.engines.model import PELVIS_LINK, model_of, shape_slots

# The model's fields that depend on a body's proportions.
PER_WORLD = (
    "body_pos", "body_ipos", "body_iquat", "body_mass", "body_subtreemass", "body_inertia", "body_invweight0",
    "dof_armature", "dof_invweight0", "dof_length", "geom_size", "geom_aabb", "geom_rbound", "geom_pos", "geom_quat",
    "actuator_gainprm", "actuator_biasprm", "actuator_acc0",
)  # fmt: skip
# Per world: two contacts for each of the 29 pairs that collide; and their rows, with one for each joint's limit.
CONTACTS, CONSTRAINTS = 64, 160

_DIVERGED = int(mjw.OverflowType.BADQACC)
_FULL = mjw.OverflowType.BROADPHASE | mjw.OverflowType.NARROWPHASE | mjw.OverflowType.NEFC | mjw.OverflowType.NJMAX_NNZ
_PARKED_M = 10.0  # how high an idle world is held, where it has no contacts to solve

wp.config.log_level = wp.LOG_WARNING


class WarpEngine:
    """An `Engine` with room for `capacity` worlds, on "cuda" or on Warp's "cpu" device, which is slow."""

    def __init__(
        self, capacity: int, slots: int, device: str, contacts: int = CONTACTS, constraints: int = CONSTRAINTS
    ) -> None:
        model = model_of(Body(skeleton.OFFSETS), slots)
        with wp.ScopedDevice(device):
            self._model = mjw.put_model(model, batch_sizes=dict.fromkeys(PER_WORLD, capacity))
            self._model.opt.warn_overflow = 0  # `check` reports it
            self._data = data = mjw.make_data(model, capacity, nconmax=contacts, njmax=constraints)
            with wp.ScopedCapture() as capture:
                for _ in range(SUBSTEPS):
                    mjw.step(self._model, data)
        self._graph = capture.graph
        self._flags = wp.to_torch(data.overflow)
        self._running = torch.zeros(capacity, dtype=torch.bool, device=device)

        self._qpos = wp.to_torch(data.qpos)
        self._applied = wp.to_torch(data.xfrc_applied)[:, PELVIS_LINK]
        self._wrench = wrench = torch.zeros((capacity, 6), device=device)
        self._rest_of_state = (*map(wp.to_torch, (data.qvel, data.ctrl, data.qacc_warmstart)), wrench)
        self._parked_qpos = self._qpos[0].clone()
        self._parked_qpos[1] = _PARKED_M

        self._slots = torch.empty((capacity, slots, scene.BOX_COLUMNS), dtype=torch.float64, device=device)
        size, aabb, radius = map(wp.to_torch, (self._model.geom_size, self._model.geom_aabb, self._model.geom_rbound))
        # Warp takes the places of the world's own geoms from the data, and never computes them again.
        self._geoms = size, aabb.flatten(-2), radius, wp.to_torch(data.geom_xpos), wp.to_torch(data.geom_xquat)

    def load(self, bodies: Sequence[Body]) -> Self:
        """Fill the first worlds with `bodies`, instead of those that were there. The captured step stays valid."""
        count, slots = len(bodies), self._slots.shape[1]
        distinct = {body: number for number, body in enumerate(dict.fromkeys(bodies))}
        numbers = torch.tensor([distinct[body] for body in bodies], device=self._qpos.device)
        for name in PER_WORLD:
            values = np.array([getattr(model_of(body, slots), name) for body in distinct], dtype=np.float32)
            field = wp.to_torch(getattr(self._model, name))[:count]
            field[:] = torch.as_tensor(values, device=field.device)[numbers].view(field.shape)
        self._running[:count] = True
        self._running[count:] = False
        self._flags[:] = 0
        self._slots[:] = torch.as_tensor(scene.EMPTY)

        self.qpos = self._qpos[:count]
        self.qvel, self.targets, self.warm_start, self.wrench = (array[:count] for array in self._rest_of_state)
        self.ground_forces = wp.to_torch(self._data.sensordata)[:count]
        self.running, self.slots = self._running[:count], self._slots[:count]
        return self

    def step(self) -> None:
        # The graph steps every world, so the idle ones are parked.
        idle = ~self._running[:, None]
        torch.where(idle, self._parked_qpos, self._qpos, out=self._qpos)
        for array in self._rest_of_state:
            array.masked_fill_(idle, 0)
        self._applied[:] = self._wrench
        if self._slots.numel():
            shape_slots(self._slots, *self._geoms)
        wp.capture_launch(self._graph)
        diverged = (self._flags & _DIVERGED).bool()
        self._qpos.masked_fill_(diverged[:, None], torch.nan)
        self._flags &= int(_FULL)

    def check(self) -> None:
        if self._flags.any():
            flags = mjw.OverflowType(int(np.bitwise_or.reduce(self._flags.cpu().numpy())))
            raise PhysDiffError(
                f"MuJoCo Warp had no room for some contacts or constraints ({flags.name}); simulate on the CPU"
            )
