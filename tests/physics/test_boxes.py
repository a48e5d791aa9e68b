import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion.report import Box
from physdiff_physics import backends, reference, scene
from physdiff_physics.body import Body
from physdiff_physics.policy import Policy
from physdiff_physics.tracker import Tracker

STAGE = Box((0, 0.25, 0), (20, 0.5, 20), 30)


def follow(motion, scenes, lifts, backend=backends.DEFAULT):
    """Follow a motion with no help, in each scene and raised by each lift. Returns the tracker and all its errors."""
    states, count = reference.prepare(motion).states, len(scenes)
    raised = np.concatenate([states + lift * np.eye(states.shape[1], dtype=np.float32)[1] for lift in lifts])
    tracker, policy = Tracker([Body(motion.offsets)] * count, raised, backend, scenes), Policy()
    firsts, errors = np.arange(count) * len(states), []
    tracker.reset(np.ones(count, bool), firsts, raised[firsts].astype(float))
    tracker.worlds.last[:] = tracker.compute.put(firsts + len(states) - 1)
    for _ in range(len(states) - 1):
        tracker.step(policy(tracker.compute.get(tracker.observe())))
        errors.append(tracker.compute.get(tracker.worlds.error).copy())
    return tracker, np.transpose(errors)


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        ((0, 1.2, 0.9), 0.2),  # over the table, which is turned to lie along Z
        ((0.9, 1.2, 0), 1.2),  # beside it
        ((0, 0.5, 0), 0.5),  # under it
        ((0, 0.98, 0), -0.02),  # pressed into its top
        ((0.19, 0.85, 0), -0.01),  # and into its side
    ],
)
def test_clearance_is_above_whatever_is_below(point, expected):
    table = Box((0, 0.9, 0), (2, 0.2, 0.4), 90)
    assert scene.clearance(point, scene.pack([table])) == pytest.approx(expected)


def test_slots_hold_the_nearest_boxes():
    places = np.random.default_rng(0).permutation(200) * 0.1
    boxes = scene.pack([Box((x, 0, 0), (0.05, 0.05, 0.05)) for x in places])
    slots = np.zeros((scene.SLOTS, scene.BOX_COLUMNS))
    scene.fill_slots(slots, boxes, np.array([[5.05, 0.1, 0], [6.05, 0.1, 0]]))
    assert_allclose(np.sort(slots[:, scene.CENTRE]), [4.9, 5, 5.1, 5.2, 5.9, 6, 6.1, 6.2])
    scene.fill_slots(slots, boxes, np.array([[0, 0, 9.0]]))
    assert (slots == scene.EMPTY).all()


def test_a_walk_on_a_stage_or_on_many_tiles_is_as_on_the_floor(walk):
    x, _, z = walk.root.mean(axis=0)
    grid = (np.arange(16) - 7.5) * 0.6
    tiles = [Box((x + dx, 0.45, z + dz), (0.6, 0.1, 0.6), 90) for dx in grid for dz in grid]
    tracker, errors = follow(walk, [(), [STAGE], tiles, ()], [0, 0.5, 0.5, 0.5])
    floor, stage, tiled, nothing = errors.mean(axis=1)
    assert stage == pytest.approx(floor, abs=1e-3) and tiled == pytest.approx(floor, abs=5e-3) and nothing == np.inf
    assert_allclose(tracker.engine.ground_forces[1], tracker.engine.ground_forces[0], atol=60)


def test_warp_agrees_on_boxes(walk):
    scenes, short = [(), [STAGE], [Box((0, 0.1, 0), (20, 0.2, 20)), STAGE]], walk.cut(0, 30)
    (ours, our_errors), (theirs, their_errors) = (
        follow(short, scenes, [0, 0.5, 0.5], backend) for backend in (backends.warp("cpu"), backends.DEFAULT)
    )
    ours.engine.check()
    assert_allclose(our_errors, their_errors, atol=2e-3)
    assert_allclose(ours.engine.ground_forces, theirs.engine.ground_forces, atol=60)


def test_a_bare_floor_is_the_same_to_the_bit_beside_a_scene(walk):
    assert np.array_equal(follow(walk, [()], [0])[1][0], follow(walk, [(), [STAGE]], [0, 0.5])[1][0])
