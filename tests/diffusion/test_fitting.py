from random import Random

import numpy as np
import pytest

from physdiff_diffusion.data import fitting
from physdiff_diffusion.models.native import features


@pytest.mark.parametrize("play", ["steady", "cycle", "once", "final"])
@pytest.mark.parametrize("frames", [12, 40, 200])
def test_an_example_is_made_into_a_cycle_with_no_jump_and_no_turn(walk, play, frames):
    cycle = fitting.looped(features.encode(walk), play, frames, Random(0))
    steps = np.abs(cycle - np.roll(cycle, 1, axis=0))[:, features.LIMBS].max(axis=1)
    assert len(cycle) == frames and steps[0] < 1.5 * steps[1:].max()
    assert abs(cycle[:, features.TURN].sum()) < 0.05
