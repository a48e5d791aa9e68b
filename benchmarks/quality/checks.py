"""Whether a motion does what was asked, judged from joint positions alone. Shares no logic with the captioner."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

from physdiff.motion import skeleton as sk

LEFT, RIGHT = 0, 1
_RUNNING = 2.0  # m/s: walks must be slower than this, and runs faster


class Body:
    def __init__(self, joints: np.ndarray, fps: float) -> None:
        self.fps = fps
        across = np.subtract(*(joints[:, [sk.HIPS[side], sk.SHOULDERS[side]]].sum(axis=1) for side in (LEFT, RIGHT)))
        self.yaw = self.mean(np.unwrap(np.arctan2(-across[:, 2], across[:, 0])), 0.3)  # rises in a left turn
        self.ground = joints[:, sk.PELVIS] * (1, 0, 1)
        self.pose = self._own(joints - self.ground[:, None])  # X to the body's left, Z ahead
        self.velocity = self.mean(self._own(np.gradient(self.ground, axis=0)[:, None])[:, 0] * fps, 0.5)
        self.speed = np.linalg.norm(self.velocity, axis=1)
        self.height = joints[..., 1]
        self.head, self.pelvis = self.height[:, sk.HEAD], self.height[:, sk.PELVIS]
        self.leftward, _, self.ahead = self.velocity.sum(axis=0) / fps  # metres covered
        self.path = self.speed.sum() / fps
        self.shift = np.linalg.norm(self.ground[-1] - self.ground[0])
        self.roam = np.linalg.norm(self.ground - self.ground[0], axis=1).max()
        self.pace = self.mean(self.speed, 2).max()
        self.turn = np.degrees(self.yaw[-1] - self.yaw[0])
        self.arms = self.pose[:, sk.WRISTS] - self.pose[:, sk.SHOULDERS]

    def mean(self, values: np.ndarray, seconds: float) -> np.ndarray:
        return uniform_filter1d(values.astype(float), round(seconds * self.fps), axis=0, mode="nearest")

    def held(self, mask: np.ndarray, seconds: float) -> np.ndarray:
        """The frames in the middle of that long a spell."""
        return self.mean(mask, seconds) > 0.99

    def _own(self, vectors: np.ndarray) -> np.ndarray:
        flat = (vectors[..., 2] + 1j * vectors[..., 0]) * np.exp(-1j * self.yaw)[:, None]
        return np.stack([flat.imag, vectors[..., 1], flat.real], axis=-1)


Check = Callable[[Body], object]  # true for a pass
Event = Callable[[Body], np.ndarray]  # true in the frames where it happens


def _sign(side: int) -> int:
    return 1 if side == LEFT else -1


def _peaks(values: np.ndarray, low: float, high: float) -> int:
    """How often the values rise from below `low` to above `high`."""
    states = (values > high)[(values > high) | (values < low)]
    return int((np.diff(states.astype(int)) > 0).sum())


def walking(b: Body) -> np.ndarray:
    return b.held((b.velocity[:, 2] > 0.35) & (b.speed < _RUNNING) & (b.head > 1.2), 1)


def running(b: Body) -> np.ndarray:
    return b.held(b.velocity[:, 2] > _RUNNING, 0.7)


def backing(b: Body) -> np.ndarray:
    return b.held(b.velocity[:, 2] < -0.3, 1)


def halted(b: Body) -> np.ndarray:
    return b.held((b.speed < 0.15) & (b.head > 1.3), 0.7)


def airborne(b: Body) -> np.ndarray:
    return (b.height[:, sk.FEET + sk.ANKLES].min(axis=1) > 0.1) & (b.pelvis > 1.05) & (b.head > b.pelvis)


def crouching(b: Body) -> np.ndarray:
    return (b.pelvis < 0.65) & (b.head > b.pelvis + 0.1) & (b.height[:, sk.ANKLES].max(axis=1) < 0.25)


def bending(b: Body) -> np.ndarray:
    trunk = b.pose[:, sk.NECK] - b.pose[:, sk.PELVIS]
    return (np.arctan2(trunk[:, 2], trunk[:, 1]) > np.radians(35)) & (b.pelvis > 0.65) & (b.speed < 0.4)


def reaching_floor(b: Body) -> np.ndarray:
    return (b.height[:, sk.WRISTS].min(axis=1) < 0.45) & (b.pelvis > 0.3)


def seated(b: Body) -> np.ndarray:
    return b.held((b.pelvis < 0.72) & (b.head > b.pelvis + 0.35) & (b.pose[:, sk.ANKLES, 2].mean(axis=1) > 0.15), 0.3)


def lying(b: Body) -> np.ndarray:
    return (b.head < 0.5) & (b.pelvis < 0.35)


def upright(b: Body) -> np.ndarray:
    return b.head > 1.3


def arms_up(b: Body) -> np.ndarray:
    return b.height[:, sk.WRISTS].min(axis=1) > b.head


def reversed_heading(b: Body) -> np.ndarray:
    return np.abs(b.yaw - b.yaw[0]) > np.radians(135)


def kicking(side: int) -> Event:
    def event(b: Body) -> np.ndarray:
        x, y, z = b.pose[:, sk.ANKLES[side]].T
        return (y > 0.4) & (np.hypot(x, z) > 0.45) & (z > -0.1) & (b.head > 1.0)

    return event


def waving(side: int) -> Event:
    def event(b: Body) -> np.ndarray:
        hand = b.arms[:, side]
        shake = np.linalg.norm(hand - b.mean(hand, 0.7), axis=1)
        return b.held(hand[:, 1] > -0.15, 0.8) & (b.mean(shake, 0.8) > 0.025)

    return event


def ever(event: Event) -> Check:
    return lambda b: event(b).any()


def in_order(*events: Event) -> Check:
    def check(b: Body) -> bool:
        now = 0
        for event in events:
            if not (later := np.flatnonzero(event(b)[now:])).size:
                return False
            now += later[0] + 1
        return True

    return check


def both(first: Check, second: Check) -> Check:
    return lambda b: first(b) and second(b)


def one_sided(event: Callable[[int], Event], side: int) -> Check:
    """That side does it, and the other never does."""
    return lambda b: event(side)(b).any() and not event(1 - side)(b).any()


def forward(slowest: float = 0.3, fastest: float = _RUNNING) -> Check:
    return lambda b: b.ahead > max(1, 2 * abs(b.leftward)) and b.shift > 0.8 * b.path and slowest < b.pace < fastest


def runs(b: Body) -> object:
    return b.pace > _RUNNING and b.ahead > 5


def backward(b: Body) -> object:
    return -b.ahead > max(1, 2 * abs(b.leftward))


def sideways(side: int) -> Check:
    return lambda b: _sign(side) * b.leftward > max(0.6, 1.5 * abs(b.ahead))


def bears(side: int) -> Check:
    return lambda b: _sign(side) * b.turn > 40 and b.ahead > 1.5


def pivots(side: int) -> Check:
    return lambda b: _sign(side) * b.turn > 60 and b.roam < 1


def circles(*sides: int) -> Check:
    return lambda b: any(_sign(side) * b.turn > 270 for side in sides) and b.ahead > 3 and b.shift < 0.5 * b.path


def jumps_up(b: Body) -> object:
    return airborne(b).any() and b.roam < 0.8


def jumps_forward(b: Body) -> object:
    return b.ahead > 0.5 and (b.velocity[airborne(b), 2] > 0.5).any() and not running(b).any()


def hops(side: int) -> Check:
    def check(b: Body) -> object:
        foot, other = b.height[:, sk.ANKLES[side]], b.height[:, sk.ANKLES[1 - side]]
        return (other > foot + 0.05).mean() > 0.4 and _peaks(foot, 0.12, 0.16) >= 2

    return check


def punches(side: int) -> Check:
    def check(b: Body) -> object:
        reach = np.hypot(b.arms[..., 0], b.arms[..., 2])
        thrust = np.gradient(reach, axis=0) * b.fps * ((np.abs(b.arms[..., 1]) < 0.25) & (reach > 0.3))
        return thrust[:, side].max() > max(1, thrust[:, 1 - side].max())

    return check


def raises(side: int) -> Check:
    return lambda b: (b.height[:, sk.WRISTS[side]] > b.head).any() and b.arms[:, 1 - side, 1].max() < 0


def still(b: Body) -> object:
    return b.roam < 0.15 and upright(b).all() and np.ptp(b.pose, axis=0).max() < 0.2


def jacks(b: Body) -> object:
    stance = b.pose[:, sk.ANKLES[LEFT], 0] - b.pose[:, sk.ANKLES[RIGHT], 0]
    return _peaks(b.arms[..., 1].min(axis=1), -0.1, 0.1) >= 2 and _peaks(stance, 0.35, 0.45) >= 2


def steps_in_place(b: Body) -> object:
    return b.roam < 1 and _peaks(np.subtract(*b.height[:, sk.ANKLES].T), -0.05, 0.05) >= 3


def crawls(b: Body) -> object:
    return b.speed[(b.head < 0.9) & reaching_floor(b)].sum() / b.fps > 0.5
