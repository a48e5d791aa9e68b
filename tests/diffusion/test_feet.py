import numpy as np
import torch

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.surface import sole_depth
from physdiff_diffusion.models.native import features
from physdiff_diffusion.training.feet import Feet

FEET = Feet(torch.device("cpu"))


def test_the_soles_are_where_decoding_puts_them(walk):
    rows = features.encode(walk)
    rows[:, features.TURN] += 0.03
    rows[:, features.PELVIS] += np.random.default_rng(0).normal(0, 0.02, (len(rows), 6))
    motion = features.decode(rows)
    under = np.outer(-sole_depth(sk.OFFSETS), quat.Y)
    heels = motion.joints[:, sk.ANKLES] + quat.rotate(motion.world_rotations[:, sk.ANKLES], under)

    heights, steps = FEET.soles(torch.tensor(rows))
    np.testing.assert_allclose(heights[:, ::2], heels[..., 1], atol=1e-5)
    np.testing.assert_allclose(steps[:, ::2].norm(dim=-1), np.hypot(*np.diff(heels, axis=0)[..., ::2].T).T, atol=1e-5)


def test_sliding_floating_and_sinking_cost_and_standing_does_not(make):
    truth = torch.tensor(features.encode(make.standing(10)))
    assert FEET.error_m(truth, truth).max() < 1e-6
    for column, change in (features.STEP.start, 0.005), (features.HEIGHT, 0.02), (features.HEIGHT, -0.02):
        spoilt = truth.clone()
        spoilt[:, column] += change
        assert FEET.error_m(spoilt, truth).min() > 0.004
