"""How a scene's boxes look: each is this cube, scaled, turned and moved."""

import numpy as np

COLOUR = (0.3, 0.34, 0.42)  # linear RGB
ROUGHNESS = 0.9

NORMALS = np.vstack([np.eye(3), -np.eye(3)])
_ACROSS = np.roll(NORMALS, 1, axis=1)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
# (6, 4, 3): each face's corners, anticlockwise from outside. Its sides are 1 long, and its middle is at the origin.
FACES = (NORMALS[:, None] + _SQUARE @ np.stack([_ACROSS, np.cross(NORMALS, _ACROSS)], axis=1)) / 2
