"""Long motions in blocks: the same results, in memory that does not grow with the frame rate."""

import tracemalloc
from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff.motion import metrics
from physdiff.serving import blocks
from physdiff_physics.policy import Policy
from physdiff_physics.projection import Job, project


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_FRAMES", 50)


@pytest.mark.parametrize(("fps", "frames"), [(240, 2400), (29.97, 305), (7, 70), (1, 3), (30, 340)])
def test_resampling_in_blocks_changes_nothing(small_blocks, make, fps, frames):
    motion, rng = make.flailing(0, 300), np.random.default_rng(0)
    signs = rng.choice([-1, 1], (300, 22, 1))
    motion = replace(motion, rotations=signs * motion.rotations, hands=rng.random((300, 2)))
    whole, in_blocks = motion.resample(fps, frames), blocks.resample(motion, fps, frames)
    assert_allclose(in_blocks.joints, whole.joints, atol=1e-9)
    assert_array_equal(in_blocks.hands, whole.hands)
    assert (np.sum(in_blocks.rotations[1:] * in_blocks.rotations[:-1], axis=-1) >= 0).all()


def test_measuring_in_blocks_changes_nothing(small_blocks, walk):
    motion = walk.resample(119.88)
    assert_allclose(astuple(blocks.physical_errors(motion)), astuple(metrics.physical_errors(motion)), atol=1e-9)
    assert_array_equal(blocks.contacts(motion), motion.contacts)


def test_a_projection_at_a_high_rate_takes_a_few_times_the_motion_s_memory(monkeypatch, make):
    monkeypatch.setattr(blocks, "BLOCK_FRAMES", 100)
    policy, motion = Policy(), make.standing(4800, 240)
    project(policy, [Job(motion.cut(0, 20))])  # loads the compiled code
    tracemalloc.start()
    project(policy, [Job(motion)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * motion.rotations.nbytes
