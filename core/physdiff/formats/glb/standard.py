"""The glTF that PhysDiff writes by default: the mannequin, on a skeleton with HumanIK's names."""

import functools
from typing import Any

import numpy as np

from physdiff.formats.bvh.humanik import MANNEQUIN_NAMES
from physdiff.formats.glb.container import INDICES, VERTICES, Glb
from physdiff.formats.glb.posed import Posed
from physdiff.formats.rooting import Placing
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.render import mannequin


def pose(motion: Motion, offsets: np.ndarray) -> Posed:
    """The motion on a mannequin with these bones."""
    rotations = mannequin.rotations(motion).swapaxes(0, 1)
    channels = {(joint, "rotation"): values for joint, values in enumerate(rotations)}
    channels[sk.PELVIS, "translation"] = motion.root
    return Posed(motion, _still(offsets.tobytes()), channels, Placing((sk.PELVIS,)))


@functools.lru_cache(maxsize=1)  # the clips of one file share it
def _still(offsets: bytes) -> bytes:
    body = mannequin.build(np.frombuffer(offsets).reshape(-1, 3))
    glb = Glb({"asset": {"version": "2.0", "generator": "PhysDiff"}, "scene": 0})
    for joint, name in enumerate(MANNEQUIN_NAMES):
        node: dict[str, Any] = {"name": name, "translation": body.offsets[joint].tolist()}
        if children := np.flatnonzero(joint == mannequin.PARENTS).tolist():
            node["children"] = children
        glb.add("nodes", node)
    unbind = np.tile(np.eye(4), (len(body.rest), 1, 1))
    unbind[:, 3, :3] = -body.rest  # glTF stores columns first
    joints = list(range(len(body.rest)))
    skin = glb.add("skins", {"name": "Armature", "joints": joints, "inverseBindMatrices": glb.store(unbind)})
    armature = glb.add("nodes", {"name": "Armature", "children": [sk.PELVIS]})
    mesh_node = glb.add("nodes", {"name": "Mannequin", "mesh": _add_mesh(glb, body), "skin": skin})
    glb.add("scenes", {"nodes": [armature, mesh_node]})
    return glb.to_bytes()


def _add_mesh(glb: Glb, body: mannequin.Figure) -> int:
    attributes = {
        "POSITION": glb.store(body.points, target=VERTICES, bounds=True),
        "NORMAL": glb.store(body.normals, target=VERTICES),
        "JOINTS_0": glb.store(np.outer(body.joints, (1, 0, 0, 0)), "u1", VERTICES),
        "WEIGHTS_0": glb.store(np.tile((255, 0, 0, 0), (len(body.joints), 1)), "u1", VERTICES),
    }
    glb.tree["accessors"][attributes["WEIGHTS_0"]]["normalized"] = True
    primitives = []
    for name, triangles in body.triangles.items():
        material = glb.add_material(name, mannequin.COLOURS[name], mannequin.ROUGHNESS)
        indices = glb.store(triangles.ravel(), "<u2", INDICES)
        primitives.append({"attributes": attributes, "indices": indices, "material": material})
    return glb.add("meshes", {"name": "Mannequin", "primitives": primitives})
