"""A stage in ovphysx, and its state as NumPy arrays."""

import threading
import warnings
import weakref
from collections.abc import Callable
from functools import cache
from importlib import metadata

import numpy as np
import ovphysx
import ovstage
from ovphysx.api import TensorBinding
from ovphysx.types import GlobalConfigKey, TensorType

# What replaces bindings makes an array for each joint of each body at each step, so pyproject.toml bounds the version.
warnings.filterwarnings("ignore", "ovphysx (tensor|contact) bindings", DeprecationWarning)

_SCHEMAS = "PhysxSchema", "OmniUsdPhysicsDeformableSchema"
_OPENING = threading.RLock()  # ovphysx promises only that instances can step at the same time


@cache
def _start() -> None:
    package = metadata.distribution("physx-usd-schemas")  # importing it would load another copy of USD
    folders = (package.locate_file(f"physx_usd_schemas/{family}/resources") for family in _SCHEMAS)
    ovstage.population.register_usd_schemas(list(map(str, folders)))
    ovphysx.set_global_config(GlobalConfigKey.NUM_THREADS, 0)  # each simulation runs on its caller's thread


class Tensor:
    """One quantity of some prims, with a row for each."""

    def __init__(self, binding: TensorBinding) -> None:
        self.binding = binding
        self._buffer = np.zeros(binding.shape, dtype=np.float32)

    def read(self) -> np.ndarray:
        self.binding.read(self._buffer)
        return self._buffer.astype(float)

    def write(self, values: np.ndarray, rows: np.ndarray | None = None) -> None:
        """Write these rows of `values`, or all."""
        self._buffer[:] = values
        self.binding.write(self._buffer, None if rows is None else rows.astype(np.int32))


class Simulation:
    """The stage that a USD text describes. It is closed when it is no longer used."""

    def __init__(self, usda: str) -> None:
        with _OPENING:
            _start()
            stage = ovstage.Stage("worlds")
            ovstage.population.open_usd_from_string(stage, usda, ordinal=1, domains=ovstage.PopulationDomain.PHYSICS)
            stage.advance_write_floor(ordinal=1).wait()
            self._physx = physx = ovphysx.PhysX()
            weakref.finalize(self, _close, physx, stage)
            physx.wait_task(physx.attach_ovstage(stage, read_ordinal=1))
            physx.warmup()

    def step(self, seconds: float) -> None:
        self._physx.step_sync(seconds)

    def tensor(self, paths: list[str], kind: TensorType) -> Tensor:
        return Tensor(self._physx.create_tensor_binding(prim_paths=paths, tensor_type=kind))

    def contact_forces(self, links: list[str], ignored: list[str]) -> Callable[[], np.ndarray]:
        """Return a reader of the last step's force on each link, less that of its share of `ignored`: (links, 3)."""
        share = len(ignored) // len(links)
        binding = self._physx.create_contact_binding(links, ignored, share)
        normal, friction = np.zeros((2, len(links), 3), dtype=np.float32)
        unwanted = np.zeros((len(links), share, 3), dtype=np.float32)

        def read() -> np.ndarray:
            binding.read_net_normal_forces(normal)
            binding.read_net_friction_forces(friction)
            binding.read_normal_force_matrix(unwanted)
            return normal + friction - unwanted.sum(axis=1)

        return read


def _close(physx: ovphysx.PhysX, stage: ovstage.Stage) -> None:
    with _OPENING:
        physx.destroy()
        stage.destroy()
