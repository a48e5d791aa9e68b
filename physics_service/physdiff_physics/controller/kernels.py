"""The controller's loops over worlds, compiled for the CPU and cached on disk. They release the GIL."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np

from physdiff.motion import skeleton, surface
from physdiff_physics import character
from physdiff_physics.controller.action import act
from physdiff_physics.controller.observation import observe
from physdiff_physics.controller.reward import score
from physdiff_physics.controller.worlds import Worlds


def _compile() -> tuple[Callable[..., None], ...]:
    # Numba notices changes to this file only, but keys its cache on closure variables too.
    modules = [Path(str(module.__file__)) for module in (character, skeleton, surface)]
    sources = sorted(Path(__file__).parent.glob("*.py")) + modules
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def observe_all(worlds: Worlds, ids: np.ndarray) -> None:
        _ = version
        for i in ids:
            observe(worlds, i)

    def act_all(worlds: Worlds, ids: np.ndarray, actions: np.ndarray) -> None:
        _ = version
        for row in range(len(ids)):
            act(worlds, ids[row], actions[row])

    def score_all(worlds: Worlds, ids: np.ndarray) -> None:
        _ = version
        for i in ids:
            score(worlds, i)

    return tuple(map(numba.njit(cache=True, nogil=True), (observe_all, act_all, score_all)))


observe_all, act_all, score_all = _compile()
