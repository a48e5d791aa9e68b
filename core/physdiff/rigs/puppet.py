"""A user's character, standing still, which takes any motion that has its bones."""

from abc import ABC, abstractmethod
from typing import Any

from physdiff.formats.hierarchy import Hierarchy, Tracks
from physdiff.motion import bodies
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff.rigs import recording
from physdiff.rigs.binding import Binding
from physdiff.rigs.body import Body


class Puppet(ABC):
    kind: str  # the format that it is written in
    rest: Hierarchy  # one frame
    body: Body
    binding: Binding
    frame_bytes: int  # what a frame adds to its file

    @abstractmethod
    def pose(self, motion: Motion) -> Any:
        """The contents of its file, with the motion in it."""

    def is_rig_of(self, motion: Motion) -> bool:
        """Whether the motion was read from an animation on this very character."""
        return False

    def tracks(self, motion: Motion) -> Tracks:
        directions = recording.finger_directions(motion) if self.body.hands else None
        if not self.binding.fits(motion):  # the mirror image of a rig that is not symmetric
            motion = bodies.onto(motion, self.binding.offsets)
        to_file = quat.inverse(self.body.to_ours)
        rotations = {node: quat.multiply(to_file, each) for node, each in self.binding.world_rotations(motion).items()}
        rotations = self.body.with_twist(self.rest, motion, rotations)
        return self.body.posed(self.rest, motion, rotations, self.body.carrying(self.rest, motion.root), directions)
