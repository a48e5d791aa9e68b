"""The glTF that PhysDiff writes by default: the mannequin, on a skeleton with HumanIK's names."""

from typing import Any

import numpy as np

from physdiff.formats.bvh.humanik import NAMES
from physdiff.formats.glb.container import INDICES, VERTICES, Glb
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.render import mannequin


def from_motion(motion: Motion) -> Glb:
    body, glb = mannequin.build(motion.offsets), Glb({"asset": {"version": "2.0", "generator": "PhysDiff"}, "scene": 0})
    for joint, name in enumerate(NAMES):
        node: dict[str, Any] = {"name": name, "translation": (motion.offsets if joint else body.rest)[joint].tolist()}
        if children := np.flatnonzero(joint == sk.PARENTS).tolist():
            node["children"] = children
        glb.add("nodes", node)
    unbind = np.tile(np.eye(4), (sk.JOINTS, 1, 1))
    unbind[:, 3, :3] = -body.rest  # glTF stores columns first
    skin = glb.add(
        "skins", {"name": "Armature", "joints": [*range(sk.JOINTS)], "inverseBindMatrices": glb.store(unbind)}
    )
    armature = glb.add("nodes", {"name": "Armature", "children": [sk.PELVIS]})
    mesh_node = glb.add("nodes", {"name": "Mannequin", "mesh": _add_mesh(glb, body), "skin": skin})
    glb.add("scenes", {"nodes": [armature, mesh_node]})

    rotations = quat.continuous(motion.rotations)
    tracks = {(joint, "rotation"): rotations[:, joint] for joint in range(sk.JOINTS)}
    glb.animate(motion.fps, {(sk.PELVIS, "translation"): motion.root} | tracks)
    return glb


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
        finish = {
            "baseColorFactor": [*mannequin.COLOURS[name], 1],
            "metallicFactor": 0,
            "roughnessFactor": mannequin.ROUGHNESS,
        }
        material = glb.add("materials", {"name": name, "pbrMetallicRoughness": finish})
        indices = glb.store(triangles.ravel(), "<u2", INDICES)
        primitives.append({"attributes": attributes, "indices": indices, "material": material})
    return glb.add("meshes", {"name": "Mannequin", "primitives": primitives})
