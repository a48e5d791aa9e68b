"""An artist's mannequin as a mesh, sized from a skeleton. Each piece is a skin stretched over a few spheres."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from physdiff.motion import hands, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.quaternion import X, Y, Z

COLOURS = {"Wood": (0.72, 0.48, 0.26), "Joints": (0.16, 0.09, 0.05)}  # linear RGB, by material
ROUGHNESS = 0.55

# After the skeleton's joints come the fingers': by hand, by finger from the thumb, and from the knuckle outwards.
_FINGER_JOINTS = sk.JOINTS + np.arange(2 * hands.FINGERS * hands.BONES).reshape(2, hands.FINGERS, hands.BONES)
_FINGER_PARENTS = _FINGER_JOINTS - 1
_FINGER_PARENTS[..., 0] = np.array(sk.WRISTS)[:, None]
PARENTS = np.concatenate([sk.PARENTS, _FINGER_PARENTS.ravel()])

_PALMS = np.array([[X, Z, -Y], [-X, Z, -Y]])  # each palm's axes, as rows
# In metres on a body of size 1, from the thumb to the little finger. The knuckles are in the palm's frame.
_KNUCKLES = np.array([(25, 20, 6), (92, 27, 0), (95, 9, 0), (91, -9, 0), (84, -26, 0)]) / 1000
_PHALANGES = np.array([(38, 30, 24), (36, 23, 19), (39, 25, 20), (36, 24, 19), (28, 18, 17)]) / 1000
_FINGER_RADII = np.array([(14, 11, 10, 8.5), *[(9.5, 8.5, 8, 7)] * 3, (8.5, 7.5, 7, 6.5)]) / 1000  # at joints and tip
_OPEN = hands.curled(np.zeros((1, 2)))[0] @ _PALMS[:, None]  # (2, 5, 3, 3) each bone's direction at rest
_FINGER_BONES = _OPEN * _PHALANGES[..., None]

_FINE, _COARSE = (20, 15), (8, 5)  # vertices around a piece, and rings of them


@dataclass(frozen=True)
class Figure:
    """It stands on the floor in a T-pose."""

    rest: np.ndarray  # (52, 3) the joints' positions, fingers included
    offsets: np.ndarray  # (52, 3) each from its parent, and the pelvis from the origin
    points: np.ndarray  # (vertices, 3)
    normals: np.ndarray  # (vertices, 3)
    joints: np.ndarray  # (vertices,) the one that carries each
    triangles: dict[str, np.ndarray]  # by material: (triangles, 3) vertices, anticlockwise from outside


@dataclass(frozen=True)
class _Piece:
    joint: int
    spheres: list[tuple[np.ndarray, float]]  # centres from the joint, and radii, on a body of size 1
    softness: float = 0.012  # metres over which the skin passes from one sphere to the next
    material: str = "Wood"
    axis: tuple[float, ...] = (0, 1, 0)  # of its rings
    detail: tuple[int, int] = _FINE


def build(offsets: np.ndarray) -> Figure:
    size = sk.size(offsets)
    rest = sk.positions(np.zeros(3), np.tile(quat.IDENTITY, (sk.JOINTS, 1)), offsets)
    rest[:, 1] -= (rest[sk.ANKLES, 1] - surface.sole_depth(offsets)).min()
    to_joints = np.concatenate([(_KNUCKLES @ _PALMS)[:, :, None], _FINGER_BONES[:, :, :-1]], axis=2) * size
    fingers = rest[sk.WRISTS, None, None] + to_joints.cumsum(axis=2)
    rest = np.vstack([rest, fingers.reshape(-1, 3)])

    points, normals = [], []
    joints: list[int] = []
    triangles: dict[str, list[np.ndarray]] = {name: [] for name in COLOURS}
    for piece in *_trunk(offsets / size), *_limbs(offsets / size), *_feet(offsets / size), *_fingers():
        directions, faces = _sphere(*piece.detail)
        triangles[piece.material].append(faces + len(joints))
        normals.append(quat.rotate(quat.between(Y, np.array(piece.axis)), directions))
        points.append(rest[piece.joint] + size * _skin(piece, normals[-1]))
        joints += [piece.joint] * len(directions)
    bones = np.vstack([rest[:1], offsets[1:], to_joints.reshape(-1, 3)])
    by_material = {name: np.vstack(each) for name, each in triangles.items()}
    return Figure(rest, bones, np.vstack(points), np.vstack(normals), np.array(joints), by_material)


def rotations(motion: Motion) -> np.ndarray:
    """(frames, joints, 4), each relative to its parent. The fingers' are left out if the motion has no `hands`."""
    if motion.hands is None:
        return quat.continuous(motion.rotations)
    wanted, turns, above = hands.curled(motion.hands) @ _PALMS[:, None], [], quat.IDENTITY
    for bone in range(hands.BONES):
        turns.append(quat.between(_OPEN[:, :, bone], quat.rotate(quat.inverse(above), wanted[..., bone, :])))
        above = quat.multiply(above, turns[-1])
    fingers = np.stack(turns, axis=3).reshape(motion.frames, -1, 4)
    return np.concatenate([quat.continuous(motion.rotations), fingers], axis=1)


def _skin(piece: _Piece, normals: np.ndarray) -> np.ndarray:
    """The points with these normals: each is on the sphere that reaches furthest that way, or between near ties."""
    centres, radii = map(np.array, zip(*piece.spheres, strict=True))
    reach = normals @ centres.T + radii
    weights = np.exp((reach - reach.max(axis=1, keepdims=True)) / piece.softness)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ centres + (weights @ radii)[:, None] * normals


@functools.cache
def _sphere(around: int, rings: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and triangles. The rings crowd the equator, which a long piece draws out into its whole side."""
    height = np.linspace(-1, 1, rings + 2)[1:-1, None]
    latitude, longitude = np.pi / 2 * (0.25 * height + 0.75 * height * abs(height)), np.arange(around) / around
    directions = quat.rotate(quat.about(Y, 2 * np.pi * longitude), quat.rotate(quat.about(Z, latitude), X))
    count = rings * around
    grid = np.vstack([[count] * around, np.arange(count).reshape(rings, -1), [count + 1] * around])
    onward = np.roll(grid, -1, axis=1)
    faces = np.dstack([grid[1:-1], onward[1:-1], onward[2:]]), np.dstack([grid[:-2], onward[1:-1], grid[1:-1]])
    return np.vstack([directions.reshape(-1, 3), -Y, Y]), np.concatenate(faces).reshape(-1, 3)


def _pair(centre: np.ndarray, half_width: float, radius: float) -> list[tuple[np.ndarray, float]]:
    return [(centre + side * half_width * X, radius) for side in (-1, 1)]


def _ball(joint: int, radius: float) -> _Piece:
    return _Piece(joint, [(np.zeros(3), radius)], material="Joints")


def _trunk(bones: np.ndarray) -> Iterator[_Piece]:
    hips, width = bones[sk.HIPS].mean(axis=0), float(abs(bones[sk.HIPS, 0]).mean())
    seat = [*_pair(hips + 0.025 * Y - 0.012 * Z, width, 0.078), (hips - 0.03 * Y, 0.04)]
    yield _Piece(sk.PELVIS, [*seat, *_pair(0.55 * bones[sk.SPINE1] + 0.012 * Z, 0.05, 0.074)])
    waist = [*_pair(0.018 * Z, 0.03, 0.074), *_pair(0.7 * bones[sk.SPINE2] + 0.018 * Z, 0.03, 0.074)]
    yield _Piece(sk.SPINE1, waist, material="Joints")
    yield _Piece(sk.SPINE2, [*_pair(0.018 * Z, 0.036, 0.08), *_pair(bones[sk.CHEST], 0.042, 0.084)])
    shoulders = bones[sk.COLLARS] + bones[sk.SHOULDERS]
    top, width = shoulders.mean(axis=0), float(abs(shoulders[:, 0]).mean())
    ribs = [*_pair(0 * Y, 0.044, 0.088), *_pair(0.5 * top + 0.018 * Z, 0.36 * width, 0.098)]
    yield _Piece(sk.CHEST, [*ribs, *_pair(top, 0.62 * width, 0.056), (bones[sk.NECK] - 0.03 * Y, 0.05)])
    skull = -0.4 * bones[sk.HEAD] * Z
    yield _Piece(sk.NECK, [(-0.02 * Y + 0.005 * Z, 0.044), (bones[sk.HEAD] + skull, 0.038)], material="Joints")
    face = [(0.1 * Y - 0.008 * Z, 0.082), (0.1 * Y + 0.022 * Z, 0.076), (0.045 * Y + 0.03 * Z, 0.062)]
    yield _Piece(sk.HEAD, [(skull + at, r) for at, r in [*face, (-0.012 * Y + 0.064 * Z, 0.028)]], 0.008)
    yield _Piece(sk.HEAD, [(skull + 0.08 * Y + 0.091 * Z, 0.006), (skull + 0.044 * Y + 0.095 * Z, 0.013)], 0.003)


def _limbs(bones: np.ndarray) -> Iterator[_Piece]:
    def bone(child: int, *radii: float) -> _Piece:
        """Its radii are at the start, a third of the way, and the end."""
        inset = 0.9 / np.linalg.norm(bones[child])
        shares = inset * radii[0], 0.33, 1 - inset * radii[2]
        spheres = [(share * bones[child], radius) for share, radius in zip(shares, radii, strict=True)]
        return _Piece(sk.PARENTS[child], spheres, 0.005, axis=tuple(bones[child] * np.sign(bones[child] @ (X + Y))))

    for side, out in enumerate((X, -X)):
        yield from (_ball(sk.HIPS[side], 0.06), bone(sk.KNEES[side], 0.068, 0.074, 0.046))
        yield from (_ball(sk.KNEES[side], 0.043), bone(sk.ANKLES[side], 0.044, 0.056, 0.028))
        yield _ball(sk.ANKLES[side], 0.03)
        shoulder = bones[sk.SHOULDERS[side]]
        yield _Piece(sk.COLLARS[side], [(0.5 * shoulder, 0.04), (shoulder, 0.049)], 0.003, "Joints")
        yield from (bone(sk.ELBOWS[side], 0.044, 0.047, 0.033), _ball(sk.ELBOWS[side], 0.031))
        yield from (bone(sk.WRISTS[side], 0.033, 0.04, 0.022), _ball(sk.WRISTS[side], 0.021))
        palm = [(0.028 * out + z * 0.012 * Z, 0.017) for z in (-1, 1)]
        palm += [(knuckle - 0.008 * out, 0.012) for knuckle in _KNUCKLES[1:] @ _PALMS[side]]
        yield _Piece(sk.WRISTS[side], palm, 0.004)


def _fingers() -> Iterator[_Piece]:
    for (side, finger, bone), joint in np.ndenumerate(_FINGER_JOINTS):
        to_next, (start, end) = _FINGER_BONES[side, finger, bone], _FINGER_RADII[finger, bone : bone + 2]
        yield _Piece(int(joint), [(np.zeros(3), start), (to_next, end)], 0.001, axis=tuple(to_next), detail=_COARSE)


def _feet(bones: np.ndarray) -> Iterator[_Piece]:
    """Each is tight over the ends of the simulated sole's capsules, and as rigid as that is."""
    body = surface.build(bones)
    for ankle, ends in zip(sk.ANKLES, body.ends[:4].reshape(2, 4, 3), strict=True):
        instep = max(min(-0.03, ends[0, 1] / 2), ends[0, 1] + 0.018) * Y, 0.033  # clear of a thin sole
        yield _Piece(ankle, [*((end, body.radii[0]) for end in ends), instep], 0.0008)
