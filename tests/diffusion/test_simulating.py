import numpy as np
import pytest

from physdiff.errors import UnavailableError
from physdiff.motion.metrics import physical_errors
from physdiff_diffusion.data import dataset
from physdiff_diffusion.data.dataset import Encoded, Span
from physdiff_diffusion.models.native import features
from physdiff_diffusion.training import simulating


def test_what_the_body_follows_is_simulated_and_the_rest_is_kept_and_drawn_less(services, make, walk):
    sliding = features.encode(walk)
    sliding[:, features.STEP.start] += 0.002 * np.sin(np.arange(len(sliding)))
    sliding[:, features.HEIGHT] += 0.015
    sliding[:, features.RISE] = 1e-4  # as in a model's sample
    wild, frames = features.encode(make.flailing(0)), len(sliding)
    encoded = [
        Encoded(sliding, [Span(0, frames - 20, "walks"), Span(20, frames - 20, "walks")]),
        Encoded(wild, [Span(0, len(wild), "flails")]),
        Encoded(sliding, [Span(0, frames, "loops", period=30)]),
    ]
    data = dataset.gather(encoded, lambda caption: [(caption, "")], [1] * 4, {})
    taught = simulating.simulated(data, services.addresses["physics"], helped_odds=0.5)

    def rows(of, index):
        return of.features[of.spans["start"][index] :][: of.spans["length"][index]]

    for index in 0, 1:
        before, after = (physical_errors(features.decode(rows(each, index))).phys_err_mm for each in (data, taught))
        assert after < 0.2 * before
    for index in 2, 3:
        np.testing.assert_array_equal(rows(taught, index), rows(data, index))
    np.testing.assert_allclose(taught.odds, np.array([2, 2, 1, 1]) / 6)


def test_a_physics_service_that_is_not_there_is_named():
    with pytest.raises(UnavailableError, match=r"--physics: 127\.0\.0\.1:1 "):
        simulating.check("127.0.0.1:1")
