"""Quick pictures of a motion on a skinned character, for contact sheets. They are drawn from the file that is saved."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from physdiff import formats
from physdiff.formats.glb import animations, container, nodes
from physdiff.formats.glb.container import Glb
from physdiff.limits import MAX_FILE_BYTES
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.rigs import armature
from physdiff.rigs.character import Character

_SKY, _TILES = (247, 248, 250), np.array([(228, 231, 236), (213, 217, 224)])
_CENTRE, _LEFT, _RIGHT = (150, 175, 215), (96, 196, 184), (250, 172, 96)
_LIGHT = quat.unit(np.array([-0.4, 0.6, 0.7]))  # in the camera's frame
_SHADOW = 0.78
_TILE_M = 0.5
_MARGIN = 1.3  # the picture's height, in the character's


@dataclass(frozen=True)
class Mesh:
    """All of a file's meshes as one. A rigid piece is skinned to its own node."""

    points: np.ndarray  # (vertices, 4) homogeneous
    slots: np.ndarray  # (vertices, 4) rows of `joints`
    weights: np.ndarray  # (vertices, 4)
    triangles: np.ndarray  # (triangles, 3)
    joints: np.ndarray  # (slots,) nodes
    unbind: np.ndarray  # (slots, 4, 4)

    def posed(self, world: np.ndarray) -> np.ndarray:
        """(vertices, 3), given every node's matrix."""
        matrices = (world[self.joints] @ self.unbind)[:, :3].reshape(-1, 12).astype(np.float32)
        blended = np.einsum("vs,vsk->vk", self.weights, matrices[self.slots]).reshape(-1, 3, 4)
        return np.einsum("vij,vj->vi", blended, self.points)


class Saved:
    """The meshes of a motion's GLB file. A rig with no mesh gets the mannequin."""

    def __init__(self, motion: Motion) -> None:
        glb = container.parse(formats.encode(motion, "glb"))
        if "meshes" not in glb.tree:
            glb = container.parse(formats.encode(replace(motion, source=None), "glb"))
        self._tree = tree = nodes.Nodes(glb)
        self._mesh, self._tracks = _mesh(glb, tree), animations.sample(glb, 0, motion.fps, MAX_FILE_BYTES).tracks
        self.triangles, self.colours = self._mesh.triangles, _colours(tree, self._mesh)
        self.rest = self._mesh.posed(tree.world(bound=bool(tree.joints)))

    def points(self, frame: int) -> np.ndarray:
        """(vertices, 3)."""
        tree, tracks = self._tree, self._tracks
        for index, own in enumerate(tree.ids):
            paths = (path for path in ("translation", "rotation", "scale") if (own, path) in tracks)
            if now := {path: tracks[own, path][frame] for path in paths}:
                tree.local[index] = nodes.matrix_of(tree.items[index] | now)
        return self._mesh.posed(tree.world())


def draw(
    character_path: str | os.PathLike[str],
    motion: Motion,
    frames: Sequence[int],
    pixels: int = 192,
    azimuth: float = -0.7,
) -> list[Image.Image]:
    """A square picture of each of these frames. The left limbs are green, and the right ones orange.

    The camera follows the pelvis, and stays `azimuth` radians from where the body faces in the motion's first frame.
    """
    across = motion.joints[0, sk.HIPS[0]] - motion.joints[0, sk.HIPS[1]]
    chosen = motion.at(np.array([*frames, frames[-1]], float), motion.fps)
    worn = _character(os.fspath(character_path)).retarget(chosen)
    return draw_saved(worn, range(len(frames)), pixels, azimuth + np.arctan2(-across[2], across[0]))


def draw_saved(motion: Motion, frames: Sequence[int], pixels: int, heading: float) -> list[Image.Image]:
    """Pictures of a motion's GLB file, from a camera at this heading."""
    saved = Saved(motion)
    height = float(np.ptp(saved.rest[:, 1]))
    view = quat.rotate(quat.multiply(quat.about(quat.Y, heading), quat.about(quat.X, -0.2)), np.eye(3)).T

    pictures = []
    for frame in frames:
        points, zoom = saved.points(frame), pixels / (_MARGIN * height)
        centre = motion.root[frame] * (1, 0, 1) + max(0.55 * height, points[:, 1].max() - 0.65 * height) * quat.Y
        pictures.append(_picture(points, saved.triangles, saved.colours, centre, view, zoom, pixels))
    return pictures


@functools.lru_cache(maxsize=4)
def _character(path: str) -> Character:
    return Character.load(path)


def _mesh(glb: Glb, tree: nodes.Nodes) -> Mesh:
    pieces, vertices, slots_so_far = [], 0, 0
    for index, item in enumerate(tree.items):
        joints, unbind = tree.skins[item["skin"]] if "skin" in item else ([index], np.eye(4)[None])
        for primitive in glb.tree["meshes"][item["mesh"]]["primitives"] if "mesh" in item else []:
            points, slots, weights = (
                glb.load(primitive["attributes"].get(n)) for n in ("POSITION", "JOINTS_0", "WEIGHTS_0")
            )
            assert points is not None
            if "skin" not in item or slots is None or weights is None:
                slots, weights = np.zeros((len(points), 4)), np.tile((1.0, 0, 0, 0), (len(points), 1))
            corners = glb.load(primitive.get("indices"))
            triangles = (np.arange(len(points)) if corners is None else corners).reshape(-1, 3)
            pieces.append(
                (np.insert(points, 3, 1, axis=1), slots + slots_so_far, weights, triangles + vertices, joints, unbind)
            )
            vertices, slots_so_far = vertices + len(points), slots_so_far + len(joints)
    kinds = np.float32, int, np.float32, int, int, float
    return Mesh(
        *(np.concatenate(part).astype(kind) for part, kind in zip(zip(*pieces, strict=True), kinds, strict=True))
    )


def _colours(tree: nodes.Nodes, mesh: Mesh) -> np.ndarray:
    """(triangles, 3): by the limb that each follows most."""
    rest = tree.hierarchy(tree.world())
    person = armature.find_all(rest, {})[0]
    by_node = np.tile(_CENTRE, (len(rest.nodes), 1))
    for pair in sk.HIPS, sk.SHOULDERS:
        for joint, colour in zip(pair, (_LEFT, _RIGHT), strict=True):
            by_node[[person.named[joint], *rest.descendants(person.named[joint])]] = colour
    strongest = mesh.slots[np.arange(len(mesh.slots)), mesh.weights.argmax(axis=1)]
    return by_node[mesh.joints[strongest[mesh.triangles[:, 0]]]]


def _picture(
    points: np.ndarray,
    triangles: np.ndarray,
    colours: np.ndarray,
    centre: np.ndarray,
    view: np.ndarray,
    zoom: float,
    pixels: int,
) -> Image.Image:
    """An orthographic view. `view` has the camera's right, up and backwards as columns; `zoom` is pixels per metre."""

    def on_screen(places: np.ndarray) -> np.ndarray:
        return ((places - centre) @ view * (zoom, -zoom, zoom) + (pixels / 2, pixels / 2, 0)).astype(np.float32)

    across = (np.arange(pixels) + 0.5 - pixels / 2) / zoom
    rays = centre + across[None, :, None] * view[:, 0] - across[:, None, None] * view[:, 1]
    floor = rays - rays[..., 1:2] / view[1, 2] * view[:, 2]
    image = _TILES[(floor[..., 0] // _TILE_M + floor[..., 2] // _TILE_M).astype(int) % 2]
    image[np.hypot(floor[..., 0] - centre[0], floor[..., 2] - centre[2]) > pixels / zoom] = _SKY
    image = image.reshape(-1, 3)

    shadow, _ = covered(on_screen(points * (1, 0, 1))[triangles], pixels)
    image[shadow] = image[shadow] * _SHADOW
    corners = on_screen(points)[triangles]
    normals = quat.unit(quat.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])) * (1, -1, 1)
    front = np.flatnonzero(normals[:, 2] > 0)
    front = front[np.argsort(corners[front, :, 2].sum(axis=1))]  # the nearest is drawn last
    body, owners = covered(corners[front], pixels)
    shaded = colours[front] * (0.4 + 0.6 * np.maximum(normals[front] @ _LIGHT, 0))[:, None]
    image[body] = shaded[owners]
    return Image.fromarray(image.reshape(pixels, pixels, 3).astype(np.uint8))


def covered(corners: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels whose centres lie in each triangle (triangles, 3, 2 or more), and that triangle's number for each."""
    (ax, bx, cx), (ay, by, cy) = corners[..., 0].T - 0.5, corners[..., 1].T - 0.5
    left, top = (
        np.ceil(np.minimum(np.minimum(a, b), c)).clip(0, pixels).astype(int) for a, b, c in ((ax, bx, cx), (ay, by, cy))
    )
    right, bottom = (
        np.ceil(np.maximum(np.maximum(a, b), c)).clip(0, pixels).astype(int) for a, b, c in ((ax, bx, cx), (ay, by, cy))
    )
    width, area = right - left, (right - left) * (bottom - top)
    owners = np.repeat(np.arange(len(corners)), area)
    row, column = np.divmod(np.arange(len(owners)) - (np.cumsum(area) - area)[owners], width[owners])
    x, y = left[owners] + column, top[owners] + row
    ax, bx, cx = (each[owners] - x for each in (ax, bx, cx))
    ay, by, cy = (each[owners] - y for each in (ay, by, cy))
    first, second, third = ax * by - ay * bx, bx * cy - by * cx, cx * ay - cy * ax
    inside = (first * second >= 0) & (second * third >= 0) & (first * third >= 0)
    return (y * pixels + x)[inside], owners[inside]
