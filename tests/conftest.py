import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.signal import smooth
from physdiff_client import Motion, PhysDiffClient
from physdiff_client.local import LocalServices


@pytest.fixture(scope="session")
def data():
    if "PHYSDIFF_DATA" not in os.environ:
        pytest.skip("set PHYSDIFF_DATA to the data folder (docs/training.md)")
    return Path(os.environ["PHYSDIFF_DATA"]).resolve()


@pytest.fixture(scope="session")
def services():
    running = LocalServices()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def client(services):
    with PhysDiffClient(services.addresses["orchestrator"], timeout=120) as connected:
        yield connected


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).parent / "stored"


@pytest.fixture(scope="session")
def walk(stored):
    """Three seconds of simulated walking."""
    return Motion.load(stored / "walk-format-1.npz")


@dataclass
class Make:
    """Motions that are built, not recorded."""

    def standing(self, frames=60, fps=30.0):
        """A T-pose whose soles are exactly on the floor."""
        pose = Motion(np.zeros((frames, 3)), np.tile(quat.IDENTITY, (frames, sk.JOINTS, 1)), fps)
        return pose.moved((0, -surface.lowest(*surface.posed(pose))[0], 0))

    def flailing(self, seed, frames=60):
        """Smooth random movement with hinged knees and elbows, facing any way."""
        rng = np.random.default_rng(seed)
        turns = smooth(rng.normal(0, 0.7, (frames, sk.JOINTS, 3)), 5)
        turns[:, 0, 1] += rng.uniform(-np.pi, np.pi)
        turns[:, sk.KNEES] = (0.8 + turns[:, sk.KNEES, :1]) * sk.KNEE_AXES
        turns[:, sk.ELBOWS] = (1.0 + turns[:, sk.ELBOWS, :1]) * sk.ELBOW_AXES
        root = np.cumsum(smooth(rng.normal(0, 0.03, (frames, 3)), 5), axis=0) * (1, 0.1, 1) + (1, 0.9, -2)
        return Motion(root, quat.from_rotvec(turns))

    def cycle(self, walk, degrees=0.0):
        """One stride of a walk along Z as a loop, which turns by `degrees`."""
        poses = walk.joints - walk.root[:, None]
        spans = [(start, start + length) for start in range(10, walk.frames - 45) for length in range(25, 45)]
        start, end = min(spans, key=lambda span: np.abs(poses[span[0]] - poses[span[1]]).sum())
        stride, share = walk.cut(start, end + 1), np.linspace(0, 1, end + 1 - start)[:, None]
        gap = quat.to_rotvec(quat.relative(stride.rotations[-1], stride.rotations[0]))
        rotations = quat.multiply(stride.rotations, quat.from_rotvec(share[..., None] * gap))
        turns = quat.about(quat.Y, np.radians(degrees) * share[:, 0])
        rotations[:, 0] = quat.multiply(turns, rotations[:, 0])
        steps = np.diff(stride.root, axis=0, prepend=stride.root[:1])
        steps[1:, 1] -= steps[1:, 1].mean()
        root = stride.root[0] + np.cumsum(quat.rotate(turns, steps), axis=0)
        forces = walk.contacts[start : end + 1, :, None] * [0.0, 600.0, 0.0]
        return Motion(root, rotations, walk.fps, ground_forces=forces, loop=True)


@pytest.fixture(scope="session")
def make():
    return Make()
