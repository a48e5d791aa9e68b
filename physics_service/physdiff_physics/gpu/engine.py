"""Thousands of worlds in MuJoCo Warp. Their arrays are torch tensors that share Warp's memory.

Warp's stream is a blocking one, so its work keeps its place among torch's and Numba's on the default stream.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Self

import mujoco_warp as mjw
import numpy as np
import torch
import warp as wp
from torch.nn import functional as F

from physdiff.errors import PhysDiffError
from physdiff.motion import skeleton
from physdiff_physics.character import SUBSTEPS, Character
from physdiff_physics.controller import kernels
from physdiff_physics.controller.worlds import map_arrays
from physdiff_physics.engine import EngineMaker
from physdiff_physics.policy import OBSERVATION_CLIP, Policy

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
    """Room for `capacity` worlds on "cuda", or on Warp's "cpu" device, which is slow and is there for tests."""

    steps_per_look = 16

    def __init__(self, capacity: int, device: str, contacts: int = CONTACTS, constraints: int = CONSTRAINTS) -> None:
        model = Character(skeleton.OFFSETS).model
        with wp.ScopedDevice(device):
            self._model = mjw.put_model(model, batch_sizes=dict.fromkeys(PER_WORLD, capacity))
            self._model.opt.warn_overflow = 0  # `check` reports it
            self._data = data = mjw.make_data(model, capacity, nconmax=contacts, njmax=constraints)
            with wp.ScopedCapture() as capture:
                for _ in range(SUBSTEPS):
                    mjw.step(self._model, data)
        self._graph, self._device = capture.graph, device
        qpos, qvel, ctrl, warm_start, wrenches, self._flags = map(
            wp.to_torch, (data.qpos, data.qvel, data.ctrl, data.qacc_warmstart, data.xfrc_applied, data.overflow)
        )
        self._state = qpos, qvel, ctrl, warm_start, wrenches[:, 1]
        self._parked = [torch.zeros_like(each[0]) for each in self._state]
        self._parked[0][:], self._parked[0][1] = qpos[0], _PARKED_M
        self._running = torch.zeros(capacity, dtype=torch.bool, device=device)

    def load(self, characters: Sequence[Character]) -> Self:
        """Fill the first worlds, in place of those that were there. The captured step stays valid."""
        count, numbers = len(characters), {each: n for n, each in enumerate(dict.fromkeys(characters))}
        rows = self.put(np.array([numbers[each] for each in characters]))
        for name in PER_WORLD:
            field = wp.to_torch(getattr(self._model, name))[:count]
            values = np.array([getattr(each.model, name) for each in numbers], dtype=np.float32)
            field[:] = self.put(values)[rows].view(field.shape)
        self.qpos, self.qvel, self.targets, self.warm_start, self.wrench = (each[:count] for each in self._state)
        self._running[:count], self._running[count:], self._flags[:] = True, False, 0
        self.running, self.ground_forces = self._running[:count], wp.to_torch(self._data.sensordata)[:count]
        return self

    def step(self) -> None:
        for array, parked in zip(self._state, self._parked, strict=True):
            torch.where(self._running[:, None], array, parked, out=array)
        wp.capture_launch(self._graph)
        self._state[0].masked_fill_((self._flags[:, None] & _DIVERGED).bool(), torch.nan)
        self._flags &= int(_FULL)

    def check(self) -> None:
        if self._flags.any():
            flags = mjw.OverflowType(int(np.bitwise_or.reduce(self.get(self._flags))))
            raise PhysDiffError(
                f"MuJoCo Warp had no room for some contacts or constraints ({flags.name}); use --device cpu"
            )

    def put(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self._device)

    def get(self, array: torch.Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def kernel(self, function: Callable[..., None], where: torch.Tensor, *arguments: Any) -> Callable[[], None]:
        if self._device == "cpu":
            return partial(kernels.on_cpu(function), 0, len(where), *map_arrays(self.get, (where, *arguments)))
        from physdiff_physics.gpu.kernels import bind

        return bind(function, where, *arguments)

    def actor(self, policy: Policy, observations: torch.Tensor, actions: torch.Tensor) -> Callable[[], None]:
        mean, scale, (*hidden, last) = map_arrays(self.put, (policy.mean, policy.scale, tuple(policy.layers)))

        def decide() -> None:
            x = ((observations - mean) * scale).clamp(-OBSERVATION_CLIP, OBSERVATION_CLIP)
            for layer in hidden:
                x = F.silu(F.linear(x, *layer))
            actions[:] = F.linear(x, *last)

        return decide


def for_any_batch(device: str) -> EngineMaker:
    """For one batch at a time. Capturing a step is slow, so an engine is kept for each power of two of worlds."""
    engines = cache(partial(WarpEngine, device=device))
    return lambda characters: engines(1 << (len(characters) - 1).bit_length()).load(characters)
