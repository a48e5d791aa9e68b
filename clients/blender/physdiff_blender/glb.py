"""The GLB files that go to PhysDiff and come back. A bone's node has the bone's index.

Blender's own exporter and importer would change the selection, add objects, and guess new axes for the bones.
"""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mathutils import Matrix, Quaternion

from .stage import Stage

_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_WIDTHS = {name: width for width, name in _TYPES.items()}
_COMPONENTS = {"<f4": 5126, "<u2": 5123}
_POINTS = 0  # a primitive's mode


@dataclass(frozen=True)
class Clip:
    poses: np.ndarray  # (frames, bones, 4, 4) on the stage
    notes: dict[str, Any]  # "loop", "speed", "events" and the rest of what PhysDiff says of a clip


def relative(poses: np.ndarray, parents: list[int]) -> np.ndarray:
    """Return poses (..., bones, 4, 4), each in its parent's frame."""
    has_parent = np.array(parents)[:, None, None] >= 0
    return np.linalg.inv(np.where(has_parent, poses[..., parents, :, :], np.eye(4))) @ poses


def write(path: Path, stage: Stage, poses: np.ndarray | None = None, fps: float = 30.0) -> None:
    """Write the armature, with its skin as points and any poses (frames, bones, 4, 4) as its animation."""
    tree: dict[str, Any] = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "nodes": []}
    buffer = bytearray()

    def store(values: np.ndarray, dtype: str = "<f4") -> int:
        rows = values.astype(dtype).reshape(len(values), -1)
        number = len(tree["accessors"])
        tree["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": rows.nbytes})
        layout = {"componentType": _COMPONENTS[dtype], "type": _TYPES[rows.shape[1]], "count": len(rows)}
        tree["accessors"].append({"bufferView": number, **layout})
        buffer.extend(rows.tobytes())
        return number

    bones = range(len(stage.names))
    roots = [bone for bone in bones if stage.parents[bone] < 0]
    rest = _properties(relative(stage.rest, stage.parents))
    for bone in bones:
        node = {"name": stage.names[bone]} | {name: values[bone].tolist() for name, values in rest.items()}
        children = [child for child in bones if stage.parents[child] == bone]
        tree["nodes"].append(node | {"children": children} if children else node)
    if len(stage.skin.points):
        skin = {"JOINTS_0": store(stage.skin.bones, "<u2"), "WEIGHTS_0": store(stage.skin.weights)}
        tree["meshes"] = [
            {"primitives": [{"mode": _POINTS, "attributes": {"POSITION": store(stage.skin.points), **skin}}]}
        ]
        tree["skins"] = [
            {"joints": list(bones), "inverseBindMatrices": store(np.linalg.inv(stage.rest).swapaxes(1, 2))}
        ]
        roots.append(len(tree["nodes"]))
        tree["nodes"].append({"mesh": 0, "skin": 0})
    if poses is not None:
        times, local = store(np.arange(len(poses)) / fps), relative(poses, stage.parents)
        channels: list[dict[str, Any]] = []
        samplers = []
        for bone in bones:
            for name, values in _properties(local[:, bone]).items():
                channels.append({"sampler": len(channels), "target": {"node": bone, "path": name}})
                samplers.append({"input": times, "output": store(values)})
        tree["animations"] = [{"channels": channels, "samplers": samplers}]

    text = json.dumps(tree | {"scenes": [{"nodes": roots}], "buffers": [{"byteLength": len(buffer)}]}).encode()
    chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", bytes(buffer))
    body = b"".join(struct.pack("<I4s", len(data), name) + data for name, data in chunks)
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)


def read(path: Path, bones: int) -> Clip:
    """Read the file that PhysDiff made of one from `write`. It may have added nodes, such as a root above the bones."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    tree, buffer = json.loads(data[20 : 20 + length]), data[28 + length :]
    animation = tree["animations"][0]
    notes = animation["extras"]["physdiff"]

    nodes = tree["nodes"]
    for channel in animation["channels"]:
        accessor = tree["accessors"][animation["samplers"][channel["sampler"]]["output"]]
        start, width = tree["bufferViews"][accessor["bufferView"]]["byteOffset"], _WIDTHS[accessor["type"]]
        values = np.frombuffer(buffer, "<f4", accessor["count"] * width, start).reshape(-1, width)
        nodes[channel["target"]["node"]][channel["target"]["path"]] = values

    poses = np.empty((notes["frames"], len(nodes), 4, 4))
    waiting = [(root, np.eye(4)) for root in tree["scenes"][0]["nodes"]]
    while waiting:
        index, above = waiting.pop()
        local = np.tile(np.eye(4), (len(poses), 1, 1))
        rotations = np.reshape(nodes[index].get("rotation", (0, 0, 0, 1)), (-1, 4)).tolist()
        local[:, :3, :3] = [Quaternion((w, x, y, z)).to_matrix() for x, y, z, w in rotations]
        local[:, :3, 3] = nodes[index].get("translation", 0)
        poses[:, index] = above @ local
        waiting += [(child, poses[:, index]) for child in nodes[index].get("children", ())]
    return Clip(poses[:, :bones], notes)


def _properties(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """Return matrices (count, 4, 4) as nodes' translations, and their rotations with w last."""
    rotations = np.array([Matrix(each).to_quaternion()[:] for each in matrices.tolist()])
    return {"translation": matrices[:, :3, 3], "rotation": np.roll(rotations, -1, axis=1)}
