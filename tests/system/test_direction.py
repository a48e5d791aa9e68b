"""Timelines, keys, paths and bodies, through the real services.

What the orchestrator promises must hold for any seed. What only the denoiser can see to must hold for two of four.
"""

import subprocess
import sys
from dataclasses import replace
from itertools import islice

import grpc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff import formats, wire
from physdiff.formats.glb import animations, container
from physdiff.motion import bodies, surface
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Target, Waypoint
from physdiff.motion.track import Track
from physdiff.v1 import motion_pb2
from physdiff.v1 import orchestrator_pb2 as pb
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client import Character, InvalidInputError, Key, Motion, read_recipe

FAST = {"preset": "fast", "seed": 1}
pytestmark = pytest.mark.filterwarnings("error:not met")


def distance(first, second):
    """The joints' mean, in the worst frame."""
    return np.linalg.norm(first - second, axis=-1).mean(axis=-1).max()


def simulated(motion):
    return motion.report.status != "kinematic" and motion.report.errors.penetrate_mm + motion.report.errors.skate_mm < 2


def for_two_seeds(passes):
    """Whether `passes(seed=)` is true, with every constraint met, for two of four seeds."""

    def attempt(seed):
        try:
            return bool(passes(seed=seed))
        except UserWarning:
            return False

    return len(list(islice(filter(attempt, range(1, 5)), 2))) == 2


@pytest.fixture(scope="module")
def clip(walk):
    """Two seconds that are the same whatever the denoiser's weights."""
    return walk.cut(30, 90).moved(walk.root[30] * (-1, 0, -1))


@pytest.fixture
def physdiff(services, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "physdiff_client", *map(str, arguments)]
        server = ["--server", services.addresses["orchestrator"]] * (arguments[0] != "convert")
        return subprocess.run(command + server, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_timelines_joins_are_no_rougher_than_the_rest(client):
    def is_smooth(**settings):
        motion = client.generate([("a person walks", 3), ("a person walks in a circle", 3)] * 2, **settings)
        jerk = np.linalg.norm(np.diff(motion.joints, 3, axis=0), axis=-1).mean(axis=1)
        near = np.abs((np.arange(len(jerk))[:, None] + 1.5) / 30 - [3, 6, 9]).min(axis=1) <= 0.25
        return jerk[near].mean() < 1.5 * jerk[~near].mean()

    assert for_two_seeds(is_smooth)


def test_a_body_on_the_floor_is_given_time_to_get_up(client):
    def gets_up(**settings):
        motion = client.generate([("a person lies down", 4), ("a person runs", 4)], schedule="none", **settings)
        if not motion.report.bridged_ranges:
            return False
        assert motion.report.bridged_ranges == ((4, 6),) and "getting up or down at 4.0-6.0 s" in str(motion.report)
        heads = motion.joints[:, sk.HEAD, 1]
        return heads[:120].min() < 0.5 and heads[210:].min() > 1.3 and (heads[15:] - heads[:-15]).max() < 0.8

    assert for_two_seeds(gets_up)


def test_a_clip_is_continued_with_another_action(client, walk):
    moved = walk.moved((4, 0, -2))

    def squats(**settings):
        longer = client.extend(moved, "a person squats", seconds=3, **settings)
        assert longer.frames == 180 and simulated(longer) and distance(longer.joints[:90], moved.joints) < 0.05
        return longer.root[90:, 1].min() < 0.7

    assert for_two_seeds(squats)


@pytest.mark.parametrize("move", [False, True])
def test_the_gap_between_two_clips_is_filled(client, walk, clip, move):
    second = clip.moved((2, 0, 6))

    def joins(**settings):
        joined = client.between(walk, second, "a person walks", seconds=3, move=move, **settings)
        assert joined.frames == 240 and distance(joined.joints[:90], walk.joints) < 0.05
        assert (distance(joined.joints[180:], second.joints) < 0.05) != move
        return simulated(joined) and np.abs(joined.joints[180:, :, 1] - second.joints[..., 1]).max() < 0.05

    assert for_two_seeds(joins)


def test_key_poses_are_reached(client, walk):
    def reaches(**settings):
        motion = client.generate(unconditional=True, keys=[Key(walk, pose=1), Key(walk, 2, pose=2.5)], **settings)
        assert motion.frames == 61 and [each.name for each in motion.report.constraints] == ["keys[0]", "keys[1]"]
        return distance(motion.joints[[0, 60]], walk.joints[[30, 75]]) < 0.05

    assert for_two_seeds(reaches)


def test_a_range_is_regenerated_and_the_rest_kept(client, walk):
    def changes_the_range(**settings):
        result = client.regenerate(walk, "a person jumps", during=(0.5, 2.5), **settings)
        kept = np.r_[:15, 75:90]
        assert result.frames == 90 and distance(result.joints[kept], walk.joints[kept]) < 0.05
        return distance(result.joints[15:75], walk.joints[15:75]) > 0.05

    assert for_two_seeds(changes_the_range)


def test_the_upper_body_is_regenerated_on_the_files_own_rig(client, walk, tmp_path):
    walk.save(tmp_path / "walk.bvh", units="in")
    loaded = Motion.load(tmp_path / "walk.bvh")
    legs = sk.PARTS == sk.LOWER

    def raises_arms(**settings):
        result = client.regenerate(loaded, "a person raises both arms", upper_body=True, **settings)
        assert distance(result.joints[:, legs], loaded.joints[:, legs]) < 0.05 and result.source is loaded.source
        return result.joints[:, sk.WRISTS, 1].max() > 1.5 > loaded.joints[:, sk.WRISTS, 1].max()

    assert for_two_seeds(raises_arms)


def test_a_keys_hands_are_in_the_result(services, clip):
    fists = motion_pb2.Key(motion=wire.motion_to_proto(replace(clip, hands=np.ones((clip.frames, 2)))))
    request = pb.GenerateRequest(prompt="a person walks", keys=[fists], seconds=3, **FAST)
    with grpc.insecure_channel(services.addresses["orchestrator"]) as channel:
        reply = OrchestratorServiceStub(channel).Generate(request)
    assert_allclose(wire.motion_from_proto(reply.motion).hands[:60], 1, atol=1e-6)


@pytest.mark.parametrize(("height", "fps"), [(1.5, 24), (1.9, 25), (1.75, 60)])
def test_a_curve_is_followed_by_a_body_of_any_height(client, height, fps):
    angles = np.linspace(0, np.pi, 16)[1:]
    path = np.column_stack([1 + 3.2 * np.cos(angles), 2 + 3.2 * np.sin(angles)])
    motion = client.generate("a person walks", path=path, start=(4.2, 2), heading=0, height=height, fps=fps, **FAST)
    assert np.abs(np.hypot(*(motion.root[:, ::2] - (1, 2)).T) - 3.2).mean() < 0.1 and simulated(motion)
    assert_allclose(motion.root[[0, -1]][:, ::2], [(4.2, 2), path[-1]], atol=0.15)
    assert motion.fps == fps and 5 < motion.seconds < 20 and bodies.height(motion.offsets) == pytest.approx(height)
    assert_array_equal(client.remake(motion.recipe).joints, motion.joints)


def test_a_path_takes_as_long_as_the_prompts_pace_needs(client):
    def running_is_quicker(**settings):
        prompts = ["a person walks", "a person runs"]
        walking, running = client.generate_many(prompts, path=[(0, 12)], steps=1, schedule="none", **settings)
        return running.seconds < 0.7 * walking.seconds

    assert for_two_seeds(running_is_quicker)


def test_a_stop_on_a_path_stays_put_and_keeps_its_facing(client):
    def keeps_facing(**settings):
        timeline = [("a person walks", 3), ("a person sits down on a chair", 3)]
        track = Track.of(client.generate(timeline, path=[(0, 3, 3), (0, 3, 6)], **settings)).at(slice(90, None))
        assert np.abs(track.positions - 3).max() < 0.15
        return np.degrees(np.ptp(track.headings)) < 45

    assert for_two_seeds(keeps_facing)


def test_a_path_that_doubles_back_is_walked_with_one_turn(client):
    def turns_once(**settings):
        motion = client.generate("a person walks", path=[(0, 3), (0, 0)], **settings)
        track = Track.of(motion)
        assert abs(track.positions.real.max() - 3) < 0.15 and abs(track.positions[-1]) < 0.15
        straight = client.generate("a person walks", path=[(0, 6)], steps=1, schedule="none", **settings)
        assert motion.seconds > straight.seconds + 1
        fastest = np.degrees(np.abs(np.diff(track.headings)).max()) * motion.fps
        return simulated(motion) and 140 < np.degrees(np.ptp(track.headings)) < 230 and fastest < 300

    assert for_two_seeds(turns_once)


def test_a_timed_waypoint_and_a_heading_are_met(client):
    def faces_both_ways(**settings):
        path = [(2, 0, 2), (2, 0, 4), Waypoint(4, 0, heading_degrees=0)]
        motion = client.generate("a person walks", path=path, heading=90, seconds=7, **settings)
        assert_allclose(motion.root[[60, 120, -1]][:, ::2], [(2, 0), (2, 0), (4, 0)], atol=0.15)
        first, last = motion.joints[[0, -1], sk.HIPS[0]] - motion.joints[[0, -1], sk.HIPS[1]]
        return first[2] < -0.12 and last[0] > 0.12  # the left is towards -Z, and then towards +X

    assert for_two_seeds(faces_both_ways)


@pytest.mark.parametrize(("action", "fps"), [("run", 30), ("wave", 24)])
def test_a_loop_ends_as_it_began(client, action, fps):
    cycle = client.generate(action=action, seconds=1.5, loop=True, fps=fps, height=1.6, seed=1)
    assert cycle.loop and cycle.recipe.loop and cycle.frames == 1.5 * fps + 1 and cycle.report.status != "kinematic"
    assert_allclose(cycle.joints[-1], cycle.joints[0] + cycle.root[-1] - cycle.root[0], atol=1e-3)
    assert cycle.speed > 1.5 if action == "run" else cycle.speed < 0.01


@pytest.mark.parametrize(
    ("action", "speed", "direction", "loop"), [("walk", 0.7, -90, True), ("aim pistol", 1.1, 180, False)]
)
def test_a_speed_and_a_direction_are_met_by_stepping(client, action, speed, direction, loop):
    def steps(**settings):
        motion = client.generate(action=action, seconds=2.2, speed=speed, direction=direction, loop=loop, **settings)
        wanted = speed * np.array([np.sin(np.radians(direction)), np.cos(np.radians(direction))])
        assert_allclose(motion.velocity[::2], wanted, atol=0.1)
        assert abs(np.degrees(Track.of(motion).headings.mean())) < 7
        assert [each.name for each in motion.report.constraints] == ["speed_m_s", "direction_degrees"]
        return motion.report.errors.slide_mm_s < 200

    assert for_two_seeds(steps)


def test_a_body_walks_to_a_target_that_is_out_of_reach(client):
    targets = [Target("left_hand", (1, 1.2, 1.5), 3), Target("gaze", (1, 3, 4), 3)]

    def touches(**settings):
        motion = client.generate(action="press button", targets=targets, seconds=4, **settings)
        assert np.linalg.norm(motion.joints[90, sk.WRISTS[0]] - targets[0].point_m) < 0.05
        assert [move.prompt for move in motion.recipe.moves] == ["walk", "press button"]
        return simulated(motion)

    assert for_two_seeds(touches)


def test_a_target_that_no_body_reaches_is_reported(client):
    with pytest.warns(UserWarning, match=r"not met: targets\[0\] at 1.0 s"):
        motion = client.generate(action="stand", targets=[Target("right_hand", (0, 4, 0.3), 1)], seconds=2, **FAST)
    assert 180 < motion.report.unmet[0].error < 230 and motion.joints[30, sk.WRISTS[1], 1] > 1.7


def test_what_cannot_be_met_is_reported_and_stored(client, clip, tmp_path):
    with pytest.warns(UserWarning, match=r"not met: start at 0.0 s is off by (99|100).*path\[0\] at 1.0 s"):
        motion = client.extend(clip, "a person walks", seconds=2, start=(1, 0), path=[(0, 1, 1)], **FAST)
    assert [each.name for each in motion.report.unmet] == ["start", "path[0]"] and "NOT MET" in str(motion.report)
    motion.save(tmp_path / "a.npz")
    stored = Motion.load(tmp_path / "a.npz")
    assert (stored.report, stored.recipe) == (motion.report, motion.recipe)
    with pytest.raises(InvalidInputError, match="repeat that call with seed 1"):
        client.remake(stored.recipe)


def test_a_floating_key_is_stood_on_the_floor_and_the_report_says_so(client, clip):
    motion = client.extend(clip.moved((0, 0.3, 0)), seconds=1, **FAST)
    assert motion.report.regrounded_ranges == ((0, 2),) and distance(motion.joints[:60], clip.joints) < 0.05


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda clip: {"path": [(0, 500)], "seconds": 5}, r"path\[0\]: is 500 m away"),
        (lambda clip: {"path": [(0, 4000)]}, "path: .* more than the 900 s"),
        (lambda clip: {"path": [(0, float("nan"))]}, r"path\[0\].z_m"),
        (lambda clip: {"path": [(0, 1, 2), (0, 2, 1)]}, r"path\[1\].at_seconds: must be later"),
        (lambda clip: {"path": [(0, 1, 9)], "seconds": 5}, r"path\[0\].at_seconds"),
        (lambda clip: {"path": [1, 2]}, "path: must be a list of"),
        (lambda clip: {"path": [(0, 1)], "keys": [Key(clip, 2)], "seconds": 9}, "needs its at_seconds"),
        (lambda clip: {"keys": [Key(clip), Key(clip, 1)]}, r"keys\[1\]: starts at 1 s, before"),
        (lambda clip: {"keys": [Key(clip, 4)], "seconds": 5}, r"keys\[0\]: ends at 7 s"),
        (lambda clip: {"keys": [Key(clip), Key(clip.moved((90, 0, 0)), 4)]}, r"keys\[1\]: is 90.* m away"),
        (lambda clip: {"keys": [clip]}, r"keys\[0\]: must be a Key"),
        (lambda clip: {"keys": [Key(clip, pose=8)]}, r"keys\[0\].pose"),
        (lambda clip: {"loop": True, "path": [(0, 1)]}, "loop: cannot be given with path"),
        (lambda clip: {"loop": True, "seconds": 0.2}, "seconds: a loop lasts at least 0.4 s"),
        (lambda clip: {"speed": 11}, "speed.*: must be from 0 to 10"),
        (lambda clip: {"speed": 0, "direction": 90}, "direction.*: means nothing at a speed of 0"),
        (lambda clip: {"targets": [Target("nose", (0, 1, 0), 1)]}, r"targets\[0\].part: 'nose'"),
        (lambda clip: {"targets": [Target("gaze", (0, 1, 0), 6)], "seconds": 5}, r"targets\[0\].at_seconds"),
        (lambda clip: {"targets": [Target("gaze", (0, 1, 0), 1)], "keys": [Key(clip)]}, r"is within keys\[0\]"),
        (lambda clip: {"height": 180}, "height_m: must be from 1 to 2.4"),
        (lambda clip: {"height": 1.8, "offsets": clip.offsets}, "height: give this or offsets"),
    ],
)
def test_what_makes_no_sense_is_refused(client, walk, settings, message):
    with pytest.raises(InvalidInputError, match=message):
        client.generate("a person walks", **settings(walk))


@pytest.mark.parametrize("fps", [30, 60])
def test_ground_forces_carry_the_body_through_the_feet_that_touch(client, walk, fps):
    motion = client.project(walk.resample(fps))
    body, ends = surface.posed(motion)
    assert motion.ground_forces[..., 1].sum(axis=1).mean() == pytest.approx(9.81 * body.masses.sum(), rel=0.03)
    assert (motion.contacts == (surface.sole_heights(body, ends) < 0.005)).mean() > 0.95
    assert 0.4 < motion.contacts.mean() < 0.7 and not motion.moved((0, 0.2, 0)).contacts.any()


def test_a_rig_goes_through_grpc_and_comes_back_as_its_own_file(services, client, walk, tmp_path):
    rig = formats.encode(bodies.onto(walk.cut(0, 2), bodies.of_height(1.3)), "bvh").replace(b" Hips", b" kid:Hips")
    request = pb.ProjectRequest(
        motion=wire.motion_to_proto(walk), rig=pb.Rig(file=rig, file_format="bvh"), file_format="bvh", file_units="m"
    )
    with grpc.insecure_channel(services.addresses["orchestrator"]) as channel:
        reply = OrchestratorServiceStub(channel).Project(request)
    assert b"kid:Hips" in reply.file and reply.motion.report.errors.skate_mm < 1
    assert reply.file == formats.encode(client.project(walk, rig=Character.from_bytes(rig, "bvh")), "bvh", "m")


@pytest.mark.parametrize(("method", "root"), [("Generate", "bone"), ("Project", "in-place")])
def test_a_file_over_grpc_has_its_travel_where_it_was_asked_for(services, walk, method, root):
    if method == "Generate":
        request = pb.GenerateRequest(prompt="a person walks", seconds=2, **FAST)
    else:
        request = pb.ProjectRequest(motion=wire.motion_to_proto(walk))
    with grpc.insecure_channel(services.addresses["orchestrator"]) as channel:
        call = getattr(OrchestratorServiceStub(channel), method)
        request.file_format, request.file_root = "npz", root
        with pytest.raises(grpc.RpcError, match="file_root: only BVH, GLB, FBX and USD"):
            call(request)
        request.file_format = "glb"
        file = call(request).file
    glb, (motion,) = container.parse(file), formats.decode(file, "glb")
    hips = animations.sample(glb, 0, None, len(file) * 10).tracks[sk.PELVIS, "translation"]
    assert np.ptp(hips, axis=0).max() < 0.3 < np.ptp(motion.root, axis=0).max()
    assert motion.source.name == ("a person walks" if method == "Generate" else "Motion")


def test_a_shot_is_directed_from_the_command_line(physdiff, walk, tmp_path):
    (tmp_path / "path.csv").write_bytes(b"\xef\xbb\xbfX;Z;Seconds\r\n-1,5;2;\r\n-3;3;4\r\n")
    bodies.onto(walk, bodies.of_height(1.4)).save(tmp_path / "kid.glb")
    shot = ["a person walks", "--seconds", 4, "--then", "a person waves", 2, "--start", -1, 0, "--path", "path.csv"]
    done = physdiff(
        "generate", *shot, "--rig", "kid.glb", "--preset", "fast", "-oa.npz", "-oa.glb", "-oa.bvh", "--units=m"
    )
    assert done.returncode == 0, done.stderr
    motion = Motion.load(tmp_path / "a.npz")
    assert_allclose(motion.root[[0, 120, 179]][:, ::2], [(-1, 0), (-3, 3), (-3, 3)], atol=0.15)
    assert bodies.height(motion.offsets) == pytest.approx(1.4, abs=0.02)
    assert read_recipe(tmp_path / "a.bvh") == motion.recipe and len(motion.recipe.segments) == 2
    assert physdiff("remake", "a.bvh", "--rig", "kid.glb", "-o", "again/a.glb").stderr == ""
    assert (tmp_path / "again/a.glb").read_bytes() == (tmp_path / "a.glb").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "frames"),
    [
        (["extend", "walk.npz", "a person walks", "--waypoint", 2, 5, "--seconds", 3], 180),
        (["between", "walk.npz", "walk.npz", "--move", "--seconds", 1.5], 225),
        (["regenerate", "walk.npz", "--during", 1, 3, "a person waves", "--upper-body"], 90),
        (["generate", "a person walks", "--pose", "walk.npz", 0, 0, "--clip", "later.npz", 1.5], 90),
    ],
)
def test_clips_are_edited_from_the_command_line(physdiff, walk, tmp_path, arguments, frames):
    walk.save(tmp_path / "walk.npz")
    walk.cut(45, 90).save(tmp_path / "later.npz")
    done = physdiff(*arguments, "--preset", "fast", "--seed", 1, "-o", "out.npz")
    assert (done.returncode, done.stderr) == (0, "")
    motion = Motion.load(tmp_path / "out.npz")
    assert motion.frames == frames and motion.report.constraints and not motion.report.unmet
    assert "is the input" in physdiff(*arguments, "-o", "walk.npz").stderr
