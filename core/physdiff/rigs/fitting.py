"""Our bones and world rotations from a rig's movement.

Each function takes `joints` (frames, 22, 3), in metres with Y up, and gives offsets (22, 3) and rotations
(frames, 22, 4).
"""

import numpy as np

from physdiff.motion import checks, ik, layouts
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.rigs import binding

_PARENTS = np.maximum(sk.PARENTS, 0)
_LIMB_BONES = sk.KNEES + sk.ANKLES + sk.ELBOWS + sk.WRISTS
_ONLY_CHILDREN = np.flatnonzero(np.bincount(sk.PARENTS[1:], minlength=sk.JOINTS)[sk.PARENTS[1:]] == 1) + 1
# How nearly the bones of a T-pose lie as ours do. Feet and spines differ most from rig to rig.
_LIMB_COSINE, _FOOT_COSINE, _SPINE_COSINE = np.cos(np.radians(15)), 0.85, 0.7


def from_t_pose(joints: np.ndarray, world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the rig's own rotations, twists included, when it has none in a T-pose."""
    offsets, bones = _measured(joints, world)
    # Where a bone of ours spans a joint of the rig, its direction comes from the positions.
    children, aimed = _ONLY_CHILDREN, sk.PARENTS[_ONLY_CHILDREN]
    world = world.copy()
    world[:, aimed] = ik.aim(world[:, aimed], offsets[children], bones[:, children])
    return checks.offsets("the rig", offsets), world


def from_any_pose(
    joints: np.ndarray, own: np.ndarray, to_ours: np.ndarray, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """From the rig's `own` rotations in our world, if its rest pose is a T-pose, and otherwise from positions."""
    # The rest pose is in the file's world too, unless the root's rotation is what stands it up.
    for rest_to_ours in to_ours, quat.IDENTITY:
        world = quat.multiply(own, quat.inverse(rest_to_ours))
        if _is_t_pose(_measured(joints, world)[0]):
            return from_t_pose(joints, world)
    return _from_positions(_with_toes(joints, own), own, fps)


def mean(rotations: np.ndarray) -> np.ndarray:
    """The mean (4,) of quaternions (frames, 4), whatever their signs."""
    return np.linalg.eigh(rotations.T @ rotations)[1][:, -1]


def _measured(joints: np.ndarray, world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bone in its parent's frame, and in the world in each frame. A foot without toes gets the default ones."""
    bones = joints - joints[:, _PARENTS]
    offsets = np.median(quat.rotate(quat.inverse(world[:, _PARENTS]), bones), axis=0)
    for foot in np.array(sk.FEET)[binding.is_toeless(offsets)]:
        offsets[foot] = sk.size(offsets) * sk.OFFSETS[foot]
        bones[:, foot] = quat.rotate(world[:, sk.PARENTS[foot]], offsets[foot])
    return offsets, bones


def _is_t_pose(offsets: np.ndarray) -> bool:
    likeness = quat.dot(quat.unit(offsets), quat.unit(sk.OFFSETS))
    limbs_agree = likeness[_LIMB_BONES].min() > _LIMB_COSINE and likeness[sk.FEET].min() > _FOOT_COSINE
    return bool(limbs_agree and likeness[[sk.SPINE2, sk.NECK]].min() > _SPINE_COSINE)


def _with_toes(joints: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The joints with default toes, if the rig has none. They turn with its ankles, and on average lie as guessed."""
    lengths = np.median(quat.norm(joints - joints[:, _PARENTS]), axis=0)
    if lengths[sk.FEET].min() > binding.SHORTEST_FOOT_M * sk.size(lengths):
        return joints
    guessed = layouts.guessed_toes(joints) - joints[:, sk.ANKLES]
    on_ankle = np.median(quat.rotate(quat.inverse(own[:, sk.ANKLES]), guessed), axis=0)
    joints = joints.copy()
    joints[:, sk.FEET] = joints[:, sk.ANKLES] + quat.rotate(own[:, sk.ANKLES], on_ankle)
    return joints


def _from_positions(joints: np.ndarray, own: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """Positions mean the same in any rest pose."""
    offsets = checks.offsets("the rig", ik.fit_offsets(joints, _straight_template(joints, fps)))
    world = sk.world_from_local(ik.fit_rotations(joints, offsets, fps))
    # Necks lean forward, each by its own angle, and that is not a bowed head.
    chest, neck = world[:, sk.CHEST], joints[:, sk.HEAD] - joints[:, sk.NECK]
    lean = quat.unit(np.median(quat.rotate(quat.inverse(chest), neck), axis=0) * (0, 1, 1))
    offsets = offsets.copy()
    offsets[sk.HEAD] = lean * quat.norm(offsets[sk.HEAD])
    world[:, sk.NECK] = world[:, sk.HEAD] = ik.aim(chest, offsets[sk.HEAD], neck)
    # Positions cannot show how head, hands and toes turn. Their average over the clip is taken as neutral.
    for joint in sk.LEAVES:
        world[:, joint] = quat.multiply(own[:, joint], mean(quat.relative(own[:, joint], world[:, joint])))
    return offsets, world


def _straight_template(joints: np.ndarray, fps: float) -> np.ndarray:
    """Bone directions for a rig: a straight spine and limbs, and feet pitched as they are when planted."""
    template = sk.OFFSETS.copy()
    template[[*sk.SPINE[1:], sk.NECK, sk.HEAD, *sk.KNEES, *sk.ANKLES]] *= quat.Y
    template[sk.ELBOWS + sk.WRISTS] *= quat.X
    ankles, toes = joints[:, sk.ANKLES], joints[:, sk.FEET]
    speed = (quat.norm(np.gradient(ankles, axis=0)) + quat.norm(np.gradient(toes, axis=0)))[..., 0] * fps
    unrest = speed + 10 * ankles[..., 1]
    pitch = np.median(-np.arcsin(quat.unit(toes - ankles)[..., 1][unrest <= np.percentile(unrest, 15)]))
    if 0.05 < pitch < 0.9:  # otherwise the feet are never flat
        template[sk.FEET] = 0, -np.sin(pitch), np.cos(pitch)
    return template
