"""A binary glTF file: its JSON, and the arrays in its one buffer."""

import json
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physdiff import limits
from physdiff.errors import InvalidInputError

VERTICES, INDICES = 34962, 34963  # what a buffer view is for
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

Channels = dict[tuple[int, str], np.ndarray]  # (frames, width) values, by a node's number and its property


@dataclass
class Glb:
    tree: dict[str, Any]
    buffer: bytearray = field(default_factory=bytearray)

    def add(self, name: str, item: dict[str, Any]) -> int:
        """Appends to one of the top-level lists, and gives the index."""
        self.tree.setdefault(name, []).append(item)
        return len(self.tree[name]) - 1

    def view(self, data: bytes, target: int | None = None) -> int:
        """A new buffer view that holds these bytes."""
        self.buffer += bytes(-len(self.buffer) % 4)
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        self.buffer += data
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def store(self, values: ArrayLike, dtype: str = "<f4", target: int | None = None, bounds: bool = False) -> int:
        """A new accessor for a table of numbers."""
        rows = np.asarray(values).astype(dtype)
        rows = rows.reshape(len(rows), -1)
        accessor = {
            "bufferView": self.view(rows.tobytes(), target),
            "componentType": next(code for code, each in _DTYPES.items() if each == dtype),
            "type": next(name for name, width in _WIDTHS.items() if width == rows.shape[1]),
            "count": len(rows),
        }
        if bounds:
            accessor |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self.add("accessors", accessor)

    def load(self, index: int | None, most: int | None = None) -> np.ndarray | None:
        """An accessor's rows as floats, up to `most` of them, or None if they are absent or compressed."""
        if index is None or "bufferView" not in (accessor := self.tree["accessors"][index]):
            return None
        if (view := self.tree["bufferViews"][accessor["bufferView"]])["buffer"] != 0:
            return None
        dtype, width = np.dtype(_DTYPES[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        strides = max(view.get("byteStride", 0), width * dtype.itemsize), dtype.itemsize
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        rows = np.ndarray((accessor["count"], width), dtype, self.buffer, start, strides)[:most].astype(float)
        return rows / np.iinfo(dtype).max if accessor.get("normalized") else rows

    def check_whole(self) -> None:
        """Nothing that is made from this file may lead a program to open another."""
        if not all(isinstance(self.tree.get(name, []), list) for name in ("accessors", "bufferViews")):
            raise InvalidInputError("is damaged: its accessors and buffer views must be lists")
        for name in "buffers", "images":
            for item in self.tree.get(name, []):
                if "uri" in item and not (name == "images" and item["uri"].startswith("data:")):
                    raise InvalidInputError(
                        f"keeps {item['uri'][:60]!r} outside its binary chunk; export it with everything embedded"
                    )

    def decompress(self) -> None:
        """Unpacks whatever meshopt has compressed, which neither Blender nor the player can read."""
        if not set(_MESHOPT) & set(self.tree.get("extensionsUsed", ())):
            return
        import meshopt

        old, self.buffer = self.buffer, bytearray()
        for view in self.tree["bufferViews"]:
            packed = next(
                (view["extensions"].pop(name) for name in _MESHOPT if name in view.get("extensions", ())), None
            )
            start, size = (packed or view).get("byteOffset", 0), (packed or view)["byteLength"]
            data = bytes(old[start : start + size])
            size = packed["count"] * packed["byteStride"] if packed else size
            if not 0 <= size <= limits.MAX_FILE_BYTES - len(self.buffer):
                raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")
            if packed:
                method = packed["mode"], packed.get("filter", "NONE")
                data = meshopt.decode_gltf_buffer(data, packed["count"], packed["byteStride"], *method).tobytes()
            view |= {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
            self.buffer += data + bytes(-len(data) % 4)
        del self.tree["buffers"][1:]
        for key in "extensionsUsed", "extensionsRequired":
            if others := [name for name in self.tree.pop(key, ()) if name not in _MESHOPT]:
                self.tree[key] = others

    def drop_animations(self) -> None:
        """With their data. Unknown extensions may refer to any accessor or view, so all keep their numbers."""
        samplers = [each for animation in self.tree.pop("animations", []) for each in animation["samplers"]]
        if not samplers or len(self.tree["buffers"]) > 1:  # a second buffer has offsets of its own
            return
        accessors, views = self.tree["accessors"], self.tree["bufferViews"]
        dropped = {each[end] for each in samplers for end in ("input", "output")}
        freed = {accessors[index].get("bufferView") for index in dropped}
        freed -= {accessor.get("bufferView") for index, accessor in enumerate(accessors) if index not in dropped}
        for index in dropped:
            accessors[index] = {"componentType": 5126, "type": "SCALAR", "count": 1}
        while len(accessors) - 1 in dropped:  # those at the end can go altogether, and so can their views
            accessors.pop()
        while len(views) - 1 in freed:
            views.pop()
        if sum(view["byteLength"] for view in views) > 2 * len(self.buffer):
            return  # they overlap, so copying them apart would save nothing
        old, self.buffer = self.buffer, bytearray()
        for index, view in enumerate(views):
            start, length = view.get("byteOffset", 0), 4 if index in freed else view["byteLength"]
            view |= {"byteOffset": len(self.buffer), "byteLength": length}
            self.buffer += old[start : start + length] + bytes(-length % 4)

    def animate(self, fps: float, channels: Channels, name: str) -> None:
        """Adds an animation. Each channel has a row for every frame, or one row that holds throughout."""
        times = np.arange(max(map(len, channels.values()))) / fps
        every_frame = self.store(times, bounds=True)
        is_any_held = any(len(values) < len(times) for values in channels.values())
        both_ends = self.store(times[[0, -1]], bounds=True) if is_any_held else every_frame
        samplers: list[dict[str, int]] = []
        targets = []
        for (node, path), values in channels.items():
            keys, values = (every_frame, values) if len(values) == len(times) else (both_ends, values[[0, 0]])
            targets.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": keys, "output": self.store(values.ravel() if path == "weights" else values)})
        self.add("animations", {"name": name, "samplers": samplers, "channels": targets})

    def add_material(self, name: str, colour: tuple[float, ...], roughness: float) -> int:
        """A new material that is no metal. Its colour is linear RGB."""
        finish = {"baseColorFactor": [*colour, 1], "metallicFactor": 0, "roughnessFactor": roughness}
        return self.add("materials", {"name": name, "pbrMetallicRoughness": finish})

    @property
    def scene(self) -> dict[str, Any]:
        return self.tree["scenes"][self.tree.get("scene", 0)]

    def to_bytes(self) -> bytes:
        self.tree = {name: value for name, value in self.tree.items() if value != []}  # glTF has no empty lists
        self.tree["buffers"] = [{"byteLength": len(self.buffer)}, *self.tree.get("buffers", [])[1:]]
        text = json.dumps(self.tree, separators=(",", ":")).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.buffer + bytes(-len(self.buffer) % 4))
        body = b"".join(struct.pack("<I4s", len(data), name) + data for name, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def parse(data: bytes) -> Glb:
    if len(data) < 20 or data[:8] != b"glTF\2\0\0\0":
        raise InvalidInputError("is not a binary glTF 2.0 file; export it as .glb")
    total, length = struct.unpack_from("<II", data, 8)
    if len(data) < total:
        raise InvalidInputError(f"is truncated: it declares {total} bytes and has {len(data)}")
    try:
        tree = dict(json.loads(data[20 : 20 + length]))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInputError("is damaged: its first chunk is not a JSON object") from None
    size, name = struct.unpack("<I4s", data[20 + length : 28 + length].ljust(8))
    return Glb(tree, bytearray(data[28 + length : 28 + length + size] if name == b"BIN\0" else b""))
