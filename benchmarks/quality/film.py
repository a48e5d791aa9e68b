"""Draws a motion and its boxes as a GIF, from a camera that stands still. It is the README's moving picture."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.quality import skinned
from physdiff.motion import quaternion as quat
from physdiff.motion import scene
from physdiff.motion.clip import Motion
from physdiff.render import cube

_FPS, _WIDTH, _SUPERSAMPLE, _COLOURS = 20, 720, 2, 63
_AZIMUTH, _ELEVATION = -0.35, 0.28  # radians
_BORDER_M, _TILE_M = 0.35, 0.5
_TILES, _BOX = np.array([(238, 240, 244), (229, 232, 238)]), (214, 188, 156)
_LIGHT = quat.unit(np.array([-0.45, 0.8, 0.55]))
_SHADOW = 0.82


class Camera:
    """An orthographic view that holds some points."""

    def __init__(self, points: np.ndarray, width: int) -> None:
        turn = quat.multiply(quat.about(quat.Y, _AZIMUTH), quat.about(quat.X, -_ELEVATION))
        self._axes = quat.rotate(turn, np.eye(3)).T * (1, -1, 1)  # columns: right, down, backwards
        seen = points @ self._axes
        self._corner, span = seen.min(axis=0) - _BORDER_M, np.ptp(seen, axis=0) + 2 * _BORDER_M
        self._zoom = width / span[0]
        self.width, self.height = width, min(round(span[1] * self._zoom), width)

    def floor(self) -> np.ndarray:
        """(pixels, 3): the point of the floor that each pixel shows."""
        rows, columns = np.divmod(np.arange(self.width * self.height), self.width)
        rays = (self._corner + np.column_stack([columns, rows, 0 * rows]) / self._zoom) @ self._axes.T
        return rays - rays[:, 1:2] / self._axes[1, 2] * self._axes[:, 2]

    def hits(self, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For triangles (count, 3, 3): pixels, the triangle that faces the camera in each, and how near it is there."""
        corners = ((triangles @ self._axes - self._corner) * self._zoom).astype(np.float32)
        normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])
        front = np.flatnonzero(normals[:, 2] > 1e-6)
        pixels, owners = skinned.covered(corners[front], self.width)
        inside = pixels < self.width * self.height
        pixels, owners = pixels[inside], front[owners[inside]]
        from_corner = np.column_stack([pixels % self.width, pixels // self.width]) + 0.5 - corners[owners, 0, :2]
        nearness = corners[owners, 0, 2] - (from_corner * normals[owners, :2]).sum(axis=1) / normals[owners, 2]
        return pixels, owners, nearness


def frames(motion: Motion) -> Iterator[Image.Image]:
    body = skinned.Saved(replace(motion, scene=()))
    faces = np.array([box.center_m + (cube.FACES * box.size_m) @ scene.rotation(box).T for box in motion.scene])
    boxes = faces.reshape(-1, 4, 3)[:, [(0, 1, 2), (0, 2, 3)]].reshape(-1, 3, 3)
    camera = Camera(np.vstack([motion.joints.reshape(-1, 3), boxes.reshape(-1, 3)]), _WIDTH * _SUPERSAMPLE)

    floor = camera.floor()
    room = _TILES[(floor[:, ::2] // _TILE_M).sum(axis=1).astype(int) % 2].astype(np.uint8)
    room_nearness = np.full(len(room), -np.inf)
    _paint(room, room_nearness, camera, boxes, np.tile(_BOX, (len(boxes), 1)))
    for frame in range(motion.frames):
        image, points = room.copy(), body.points(frame)
        on_ground = np.column_stack([points[:, 0], scene.ground_height(motion.scene, points), points[:, 2]])
        shadow = on_ground[body.triangles]
        pixels, _, nearness = camera.hits(shadow[np.ptp(shadow[..., 1], axis=1) == 0])
        pixels = pixels[nearness > room_nearness[pixels] - 1]
        image[pixels] = room[pixels] * _SHADOW
        _paint(image, room_nearness.copy(), camera, points[body.triangles], body.colours)
        yield Image.fromarray(image.reshape(camera.height, camera.width, 3)).reduce(_SUPERSAMPLE)


def _paint(image: np.ndarray, nearest: np.ndarray, camera: Camera, triangles: np.ndarray, colours: np.ndarray) -> None:
    """Draw lit triangles wherever they are nearer than what `nearest` has, and update that."""
    normals = quat.unit(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
    shaded = colours * (0.5 + 0.5 * np.maximum(normals @ _LIGHT, 0))[:, None]
    pixels, owners, nearness = camera.hits(triangles)
    np.maximum.at(nearest, pixels, nearness)
    seen = nearness == nearest[pixels]
    image[pixels[seen]] = shaded[owners[seen]]


def save(motion: Motion, path: Path) -> None:
    """One palette serves all frames, so that each stores only the pixels that changed."""
    pictures = list(frames(motion.resample(_FPS)))
    palette = pictures[len(pictures) // 2].quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(path, save_all=True, append_images=rest, duration=1000 // _FPS, loop=0, optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motion", type=Path, help="such as the tutorial's out/scene.npz")
    parser.add_argument("picture", type=Path, help="such as docs/scene.gif")
    options = parser.parse_args()
    save(Motion.load(options.motion), options.picture)
