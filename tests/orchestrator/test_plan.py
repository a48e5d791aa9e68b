"""What the denoiser is told of a shot, for a model that is only described."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.motion import known
from physdiff.motion import skeleton as sk
from physdiff.v1 import motion_pb2 as pb
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.request.parsing import parse
from physdiff_orchestrator.sampling.bridges import head_heights
from physdiff_orchestrator.sampling.plan import Plan, Redraw
from physdiff_orchestrator.workers.messages import Clause
from physdiff_orchestrator.workers.model import Model

MODEL = Model("any", sigmas=tuple(range(100)), columns=2, fps=30, max_rows=120)


def planned(**fields):
    (shot,) = parse([GenerateRequest(prompt="a person walks", **fields)], MODEL)
    return Plan(shot, MODEL, tuple(Clause(each.seconds, each.prompt) for each in shot.recipe.segments))


def key(motion, at, **options):
    return pb.Key(motion=wire.motion_to_proto(motion), at_seconds=at, **options)


def test_a_given_path_is_known():
    told = np.tile(known.COARSE == sk.PATH, (60, 1))
    (window,) = replace(planned(seconds=2), given=np.ones((60, 2)), told=told).noisy_windows(np.zeros((60, 2)), 50)
    assert_array_equal(window.known, told)


def test_a_redraw_starts_from_what_is_given_and_denoises_only_round_its_rows():
    given, rows = np.ones((600, 2), np.float32), (np.arange(600) >= 290) & (np.arange(600) < 310)
    plan = replace(planned(seconds=20), given=given, given_above=0.6, redraw=Redraw(1, rows))
    assert not list(plan.noisy_windows(given, 60)) and plan.blend([], 60) is given
    windows = list(plan.noisy_windows(given, 59))
    assert len(windows) <= 2 < len(plan.windows)
    assert all((~window.known).all(axis=1).sum() in range(1, 21) for window in windows)
    estimate = plan.blend([np.zeros_like(window.x) for window in windows], 59)[:, 0]
    assert_allclose(estimate[rows], 0, atol=1e-6)
    assert_allclose(estimate[np.r_[:278, 322:600]], 1, atol=1e-6)


def test_the_denoiser_is_given_the_parts_that_each_key_has(walk):
    plan = planned(seconds=3, keys=[key(walk.cut(0, 10), 0), key(walk.cut(30, 40), 1, lower_body=True)])
    (window,) = replace(plan, given=np.ones((90, 2))).noisy_windows(np.zeros((90, 2)), 50)
    assert_array_equal(np.flatnonzero(window.known[:, sk.LOWER]), np.r_[:10, 30:40])
    assert_array_equal(np.flatnonzero(window.known[:, sk.UPPER]), np.r_[:10])
    assert_array_equal(np.flatnonzero(window.known[:, sk.PATH]), np.r_[:9, 30:39])


def test_overlapping_windows_cross_fade():
    plan = replace(planned(seconds=4), moves=(Clause(2, "a"), Clause(2, "b")))
    estimate = plan.blend([np.full((len(window.weights), 2), n) for n, window in enumerate(plan.windows)], 0)[:, 0]
    assert_allclose(estimate[[0, -1]], (0, 1))
    assert np.diff(estimate).min() >= 0 and np.diff(estimate).max() < 0.05


def test_moves_keep_their_shares_of_a_new_length():
    plan = replace(planned(seconds=4), moves=(Clause(1, "a"), Clause(3, "b"))).lasting(8)
    assert [move.seconds for move in plan.moves] == [2, 6] and plan.rows == 240


def test_a_bridge_is_judged_by_a_keys_own_head(make):
    low = make.standing(10).moved((0, -0.2, 0))
    heights = head_heights(make.standing(60), planned(seconds=2, keys=[key(low, 1, pose=True)]).shot.constraints.keys)
    assert heights[30] == pytest.approx(heights[0] - 0.2)


def test_only_a_body_that_has_to_get_somewhere_is_steered(walk):
    first, later = key(walk.cut(0, 10), 0), key(walk.cut(60, 70), 2)
    for fields, steered in (
        ({"path": [pb.Waypoint(z_m=1)]}, True),
        ({"keys": [first, later]}, True),
        ({"keys": [later], "start": pb.Start()}, True),
        ({"keys": [later]}, False),
        ({"keys": [first, key(walk, 2, movable=True)]}, False),
        ({"height_m": 1.5}, False),
    ):
        assert planned(**fields).shot.constraints.needs_steering == steered


@pytest.mark.parametrize(
    ("fields", "field", "index"),
    [
        (lambda walk: {"path": [pb.Waypoint(), pb.Waypoint(x_m=1e9)]}, "path.x_m", 1),
        (lambda walk: {"path": [pb.Waypoint(z_m=500)], "seconds": 1}, "path", 0),
        (lambda walk: {"keys": [key(walk, 0), key(walk, 1)]}, "keys", 1),
        (lambda walk: {"keys": [key(walk, 0)], "seconds": 1}, "keys", 0),
        (lambda walk: {"schedule": "often"}, "schedule", None),
    ],
)
def test_a_refusal_has_its_field_and_index_apart_from_its_text(walk, fields, field, index):
    with pytest.raises(InvalidInputError) as refusal:
        planned(**fields(walk))
    assert (refusal.value.field, refusal.value.index) == (field, index)
