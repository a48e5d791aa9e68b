"""What the orchestrator knows of the denoiser."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    """Its features are (rows, columns), with `fps` rows a second. A frame is of a motion, at the shot's own rate."""

    name: str
    sigmas: tuple[float, ...]  # the deviation at each noise level, rising
    columns: int
    fps: float
    max_rows: int  # in one window
    actions: frozenset[str] = frozenset()
    unguided: bool = False  # it never trained without its condition
    single_window: bool = False  # its windows cannot be joined, and it takes no known rows
    few_steps: bool = False  # a few steps do as well as the paper's 50
