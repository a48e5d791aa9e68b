from dataclasses import replace

import numpy as np
import pytest

from physdiff.errors import InvalidInputError
from physdiff.motion import metrics, scene, surface
from physdiff.motion.report import Box, Segment
from physdiff.motion.supports import find_scene
from physdiff.motion.track import Track
from physdiff_orchestrator.scenes import errands, flights, pacing, routes, seats, stages, terrain, treads
from physdiff_orchestrator.scenes.errands import Errand
from physdiff_orchestrator.scenes.stages import Need, Stage
from physdiff_orchestrator.workers.messages import Clause

COLUMNS = [Box((0, 0.09 * n, 0.85 + 0.3 * n), (1, 0.18 * n, 0.3)) for n in range(1, 5)]
NESTED = [Box((0, 0.09 * n, 1.45 + 0.15 * n), (1, 0.18 * n, 1.5 - 0.3 * n)) for n in range(1, 5)]
SLABS = [Box((0, 0.18 * n - 0.02, 0.85 + 0.3 * n), (1, 0.04, 0.3)) for n in range(1, 5)]
CHAIR = Box((0, 0.225, 0), (0.5, 0.45, 0.5))


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("a person climbs three steps", [Errand("up", True, 3)]),
        ("she runs downstairs", [Errand("down", True)]),
        ("he walks up and down the stairs", [Errand("up", True), Errand("down", True)]),
        ("a man walks up to the stairs", [Errand("to steps", True)]),
        ("a man goes up the stairs two steps at a time", [Errand("up", True)]),
        ("a person steps onto the box", [Errand("up")]),
        ("a person steps off the ledge", [Errand("down")]),
        ("a person steps carefully over something", [Errand("over")]),
        ("a person walks over to the chair", [Errand("to seat")]),
        ("a person takes three steps forward", []),
        ("a person walks down the street", []),
        ("a person picks up a box", []),
        ("a person walks forward and picks up a box", []),
        ("a person sits on the stairs", []),
    ],
)
def test_errands_are_read_from_the_words(prompt, expected):
    assert errands.of(Segment(3, prompt)) == expected


def test_an_errand_is_drawn_in_its_own_gait_without_its_goal():
    assert (
        errands.on_the_level(Segment(3, "She limps slowly up the stairs, waving")) == "she limps slowly forward, waving"
    )
    assert errands.on_the_level(Segment(3, action="climb stairs")) == errands.WALKS


@pytest.mark.parametrize("seed", range(20))
def test_a_route_keeps_clear_of_the_boxes(seed):
    rng = np.random.default_rng(seed)
    boxes = [
        Box((x, 0.5, z), (rng.uniform(0.1, 2), 1, rng.uniform(0.1, 2)), rng.uniform(0, 180))
        for x, z in rng.uniform(-2, 2, (6, 2))
    ]
    line = routes.rounded(routes.around(boxes, 0, -5, 5))
    assert line[[0, -1]] == pytest.approx([-5, 5])
    assert min(terrain.outside(box, line).min() for box in boxes) > 0.25


def test_a_route_goes_under_a_beam_and_not_into_a_pen():
    assert routes.around([Box((0, 2, 0), (5, 0.2, 0.2))], 0, -2, 2) == [-2, 2]
    pen = [box for degrees in (0, 90, 180, 270) for box in scene.turned([Box((0, 1, 1), (2, 2, 0.1))], degrees)]
    assert routes.around(pen, 0, -4, 0) is None


@pytest.mark.parametrize("stairs", [COLUMNS, NESTED, SLABS])
def test_a_flight_is_entered_at_its_foot_however_it_is_made(stairs):
    boxes = scene.turned([replace(CHAIR, center_m=(2, 0.225, 3)), *stairs], 90)
    ways = flights.Flights(boxes)
    up = ways.up(4j, 0, stairs=True)  # from behind it
    assert up.level == pytest.approx(0.72) and up.points[0].imag < 0.4
    levels = terrain.levels_along(boxes, routes.rounded(up.points), 0)
    assert np.unique(levels) == pytest.approx(0.18 * np.arange(5)) and (np.diff(levels) >= 0).all()
    assert ways.up(4j, 0, stairs=True, steps=2).level == pytest.approx(0.36)
    assert ways.down(up.points[-1], up.level, 0).points[-1] == pytest.approx(up.points[0], abs=0.1)
    assert ways.up(up.points[-1], up.level, stairs=True) is None


def test_a_seat_faces_its_own_way_unless_it_has_a_back():
    back = Box((0.27, 0.45, 0), (0.04, 0.9, 0.5))
    assert seats.nearest([replace(CHAIR, heading_degrees=90)], 3, 0, 1).facing == pytest.approx(1j)
    assert seats.nearest([CHAIR, back], 3, 0, 1).facing == pytest.approx(-1j)
    assert seats.nearest([back], 3, 0, 1) is None
    assert seats.nearest([*COLUMNS, replace(CHAIR, center_m=(9, 0.225, 0))], 2, 0, 1).box.center_m[0] == 9


def test_a_track_is_slowed_on_steps_and_keeps_its_times():
    track = Track(np.linspace(0, 4, 181) + 0j, np.zeros(181))
    levels = terrain.levels_along(COLUMNS, track.positions, 0)
    real, level_way = pacing.slowed(track, levels, [140], 30, 1)
    assert real.positions[[0, 140, -1]] == pytest.approx(track.positions[[0, 140, -1]])
    speeds = np.abs(np.diff(real.positions))
    assert speeds[np.abs(real.positions[1:] - 1.45).argmin()] < 0.65 * speeds[0]
    assert np.ptp(np.abs(np.diff(level_way.positions))[:140]) < 1e-9


def test_a_way_takes_its_time_from_its_own_segment():
    journey, wave, later = (
        Stage(kind, (Clause(4, "a"),), (segment, segment)) for kind, segment in (("journey", 0), ("own", 0), ("own", 1))
    )
    paced = stages.timed([journey, wave, later], [Need(5, 3.5), Need(3, 2), Need(3, 2)], "segments")
    assert [stage.seconds for stage in paced] == pytest.approx([5, 3, 4])
    with pytest.raises(InvalidInputError, match=r"segments: .* needs at least 9 s"):
        stages.timed([journey, wave, later], [Need(9, 7), Need(3, 2), Need(3, 2)], "segments")


@pytest.mark.parametrize("seed", range(6))
def test_a_walk_is_put_on_steps_that_the_finder_then_finds(walk, seed):
    rng, track = np.random.default_rng(seed), Track.of(walk)
    travel, riser = track.positions[-1] - track.positions[0], rng.uniform(0.12, 0.22)
    edges = abs(travel) * rng.uniform(0.3, 0.4) + np.array([0, 0.5])
    boxes = [Box((0, riser * n / 2, edge + 5), (3, riser * n, 10)) for n, edge in enumerate(edges, 1)]
    boxes = scene.moved(scene.turned(boxes, np.degrees(np.angle(travel))), walk.root[0] * (1, 0, 1))
    climb, _ = treads.on_treads(walk, walk, terrain.levels_along(boxes, track.positions, 0), boxes, ())

    errors = metrics.physical_errors(replace(climb, scene=boxes))
    assert errors.penetrate_mm < 0.5 and errors.float_mm < 1 and errors.slide_mm_s < 60
    assert surface.sole_heights(*surface.posed(climb))[-1].min() == pytest.approx(2 * riser, abs=0.02)
    assert max(map(scene.top, find_scene(climb))) == pytest.approx(2 * riser, abs=0.02)
