"""The few things that tracking needs from a simulator."""

from typing import Protocol

from physdiff_physics.compute.interface import Array


class Engine(Protocol):
    """Many worlds, each with one body on the scene. The arrays are live, with a row for each world.

    They are contiguous, or the controller would be compiled once for one world and again for more.
    """

    qpos: Array
    qvel: Array
    targets: Array  # each motor's PD target
    wrench: Array  # force and torque on the pelvis, in the world's frame
    ground_forces: Array  # on the left foot and then the right, over the last substep; read-only
    warm_start: Array  # all that a world remembers of its past; zeros are no past
    slots: Array  # (slots, scene.BOX_COLUMNS) the boxes that the body collides with, at first all `scene.EMPTY`
    running: Array  # bool, at first all true; a world that is not running may lose its state

    def step(self) -> None:
        """Advance the running worlds one control period. One that diverges holds NaN and disturbs no other."""

    def check(self) -> None:
        """Raise if a step has left out contacts or constraints for want of room. It may wait for the device."""
