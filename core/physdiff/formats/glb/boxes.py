"""A scene's boxes in a glTF file: one node apart from the character, with a scaled cube under it for each."""

from collections.abc import Sequence

import numpy as np

from physdiff.formats import records
from physdiff.formats.glb.container import INDICES, VERTICES, Glb
from physdiff.formats.rooting import Placing
from physdiff.motion import quaternion as quat
from physdiff.motion.report import Box
from physdiff.render import cube

_MARK = {records.KEY: "boxes"}


def add(glb: Glb, boxes: Sequence[Box], placing: Placing) -> None:
    points, normals = cube.FACES.reshape(-1, 3), np.repeat(cube.NORMALS, 4, axis=0)
    triangles = 4 * np.arange(len(cube.FACES))[:, None] + (0, 1, 2, 0, 2, 3)
    primitive = {
        "attributes": {
            "POSITION": glb.store(points, target=VERTICES, bounds=True),
            "NORMAL": glb.store(normals, target=VERTICES),
        },
        "indices": glb.store(triangles.ravel(), "<u2", INDICES),
        "material": glb.add_material("Box", cube.COLOUR, cube.ROUGHNESS),
    }
    mesh, children = glb.add("meshes", {"name": "Box", "primitives": [primitive]}), []
    for number, box in enumerate(boxes, start=1):
        rotation = quat.about(quat.Y, np.radians(box.heading_degrees)).tolist()
        place = {"translation": box.center_m, "rotation": rotation, "scale": box.size_m}
        children.append(glb.add("nodes", {"name": f"Box{number}", "mesh": mesh} | place))
    to_file = {"rotation": quat.inverse(placing.to_ours).tolist(), "scale": [1 / placing.unit] * 3}
    glb.scene["nodes"].append(glb.add("nodes", {"name": "Boxes", "children": children, "extras": _MARK} | to_file))


def remove(glb: Glb) -> None:
    """Undoes `add`, so that a character does not keep an old scene. Boxes that another program has saved are kept."""
    nodes = glb.tree["nodes"]
    if nodes[-1].get("extras") != _MARK:
        return
    first = len(nodes) - 1 - len(nodes[-1]["children"])
    meshes = [node.get("mesh") for node in nodes[first:-1]]
    if set(meshes) == {len(glb.tree["meshes"]) - 1} and glb.tree["materials"][-1].get("name") == "Box":
        glb.scene["nodes"].remove(len(nodes) - 1)
        del nodes[first:], glb.tree["meshes"][-1], glb.tree["materials"][-1]
