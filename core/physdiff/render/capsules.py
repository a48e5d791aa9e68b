"""Draws the body's surface over a chequered floor."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth

_SUPERSAMPLE = 2
_SKY, _TILES, _SHADOW = (247, 248, 250), ((226, 229, 234), (212, 216, 223)), (176, 181, 191)
_OUTLINE, _CENTRE, _LEFT, _RIGHT = (38, 48, 66), (120, 150, 196), (84, 178, 170), (240, 160, 84)
_TILE_M, _TILES_AROUND = 0.5, 5


def draw_frames(
    motion: Motion, pixels: int = 320, azimuth: float = -0.9, elevation: float = 0.25
) -> Iterator[Image.Image]:
    """One square picture per frame, from a camera that follows the body. Angles are radians from its front."""
    body, ends = surface.posed(motion)
    size, side = sk.size(motion.offsets), pixels * _SUPERSAMPLE
    across = motion.joints[0, sk.HIPS[0]] - motion.joints[0, sk.HIPS[1]]
    camera = quat.multiply(
        quat.about(quat.Y, azimuth + np.arctan2(-across[2], across[0])), quat.about(quat.X, -elevation)
    )
    view = quat.rotate(camera, np.eye(3)).T  # columns: right, up, towards the camera
    targets = smooth(motion.root, 0.25 * motion.fps) * (1, 0, 1) + (0, 1.0 * size, 0)
    distance, focal = 6.0 * size, 2.35 * side
    colours = [{"l": _LEFT, "r": _RIGHT}.get(sk.NAMES[joint][0], _CENTRE) for joint in body.joints]

    def project(points: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(..., 3): the pixel's x and y, and pixels per metre there."""
        seen = (points - target) @ view
        scale = focal / np.maximum(distance - seen[..., 2], 0.1)
        return np.stack([side / 2 + seen[..., 0] * scale, side / 2 - seen[..., 1] * scale, scale], axis=-1)

    for capsules, target in zip(ends, targets, strict=True):
        image = Image.new("RGB", (side, side), _SKY)
        draw = ImageDraw.Draw(image)
        cells = np.indices((2 * _TILES_AROUND,) * 2).reshape(2, -1).T - _TILES_AROUND + target[[0, 2]] // _TILE_M
        corners = np.insert((cells[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]) * _TILE_M, 1, 0, axis=2)
        for cell, tile in zip(cells, project(corners, target), strict=True):
            draw.polygon(tile[:, :2].ravel().tolist(), fill=_TILES[int(cell.sum()) % 2])
        for shadow, radius in zip(project(capsules * (1, 0, 1), target), body.radii, strict=True):
            _capsule(draw, shadow, 0.5 * radius, _SHADOW)
        seen = project(capsules, target)
        for index in np.argsort(seen[..., 2].sum(axis=1)):
            _capsule(draw, seen[index], body.radii[index] + 0.006, _OUTLINE)
            _capsule(draw, seen[index], body.radii[index], colours[index])
        yield image.reduce(_SUPERSAMPLE)


def _capsule(draw: ImageDraw.ImageDraw, ends: np.ndarray, radius: float, colour: tuple[int, int, int]) -> None:
    (x0, y0, scale), (x1, y1, _) = ends.tolist()
    draw.line((x0, y0, x1, y1), fill=colour, width=round(2 * radius * scale))
    for centre in (x0, y0), (x1, y1):
        draw.circle(centre, radius * scale, fill=colour)
