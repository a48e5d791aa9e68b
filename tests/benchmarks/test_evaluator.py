from dataclasses import replace
from random import Random

import numpy as np
import pytest
from benchmarks.paper import evaluator
from benchmarks.paper.captioned import FPS, Captioned

from physdiff.motion import quaternion as quat


def test_place_and_heading_are_not_seen(walk):
    turn, rotations = quat.about(quat.Y, 2.5), walk.rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    elsewhere = replace(walk, root=quat.rotate(turn, walk.root), rotations=rotations).moved((3, 0, -1))
    assert evaluator.describe(elsewhere).numpy() == pytest.approx(evaluator.describe(walk).numpy(), abs=1e-5)


def test_training_puts_a_motion_nearest_to_its_caption(walk, make, monkeypatch):
    monkeypatch.setattr(evaluator, "_STEPS", 30)
    monkeypatch.setattr(evaluator, "_BATCH", 16)
    motions = [walk.resample(FPS, 24), make.standing(24, FPS)]
    captioned = [Captioned(motions[0], ("he walks forward",)), Captioned(motions[1], ("he stands still",))]
    judge = evaluator.train(captioned * 20, Random(0))
    nearness = judge.of_motions(motions) @ judge.of_texts(["a person walks forward", "a person stands still"]).T
    assert np.array_equal(nearness.argmax(axis=1), [0, 1])
