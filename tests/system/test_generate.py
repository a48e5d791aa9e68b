from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff_client import InvalidInputError, Motion, physical_errors


def speed(motion):
    return np.linalg.norm((motion.root[-1] - motion.root[0])[[0, 2]]) / motion.seconds


def test_walking_running_jumping_and_boxing_are_what_they_say(client):
    def walks(motion):
        ahead = motion.root[-1, 2] > 3 * abs(motion.root[-1, 0])
        return ahead and 0.5 < speed(motion) < 1.8 and surface.lowest(*surface.posed(motion)).max() < 0.08

    def boxes(motion):
        fists = motion.joints[:, sk.WRISTS] - motion.joints[:, sk.SHOULDERS]
        return np.median(fists[..., 1]) > -0.25 and np.ptp(np.linalg.norm(fists, axis=-1), axis=0).max() > 0.15

    for prompt, check in {
        "a person walks forward": walks,
        "a person runs": lambda motion: speed(motion) > 1.8,
        "a person jumps": lambda motion: surface.lowest(*surface.posed(motion)).max() > 0.08,
        "a person is boxing": boxes,
    }.items():
        motions = client.generate_many([prompt] * 3, seconds=4, seed=0, steps=20)
        assert all(each.joints.shape == (120, 22, 3) and each.rotations.shape == (120, 22, 4) for each in motions)
        good = [each for each in motions if check(each) and each.report.status in ("unassisted", "assisted")]
        assert len(good) >= 2, f"{prompt}: most seeds must be right"


def test_physics_lowers_the_error_and_the_report_is_of_the_result(client):
    plain, simulated = (client.generate("a person walks forward", seed=3, schedule=each) for each in ("none", None))
    assert simulated.report.errors.phys_err_mm < plain.report.errors.phys_err_mm
    for motion in plain, simulated:
        assert motion.report.errors.phys_err_mm == pytest.approx(physical_errors(motion).phys_err_mm, abs=0.01)


@pytest.mark.parametrize("eta", [0, 0.7])
def test_the_same_seed_gives_the_same_motion(client, eta):
    first = client.generate("a person dances", seconds=2, eta=eta)
    again, other = (client.generate("a person dances", seconds=2, eta=eta, seed=first.recipe.seed + n) for n in (0, 1))
    assert_array_equal(first.joints, again.joints)
    assert np.abs(first.joints - other.joints).max() > 0.05


def test_company_changes_a_motion_by_rounding_only(client):
    prompts, settings = ["a person waves", "a person walks backward", "a person squats"], {"seconds": 2, "steps": 20}
    batched = client.generate_many(prompts, seed=5, **settings)
    with ThreadPoolExecutor(3) as pool:
        concurrent = list(pool.map(lambda n: client.generate(prompts[n], seed=5 + n, **settings), range(3)))
    for first, second in zip(batched, concurrent, strict=True):
        assert first.recipe == second.recipe
        assert np.linalg.norm(first.joints - second.joints, axis=-1).mean() < 0.005


def test_progress_actions_rates_and_timelines(client):
    seen = []
    jump = client.generate(action="jump", seconds=1, fps=60, steps=3, on_progress=lambda *done: seen.append(done))
    assert seen == [(1, 3), (2, 3), (3, 3)] and (jump.frames, jump.fps, jump.recipe.schedule) == (60, 60, "end:1")
    assert {"walk", "run", "jump", "box"} <= set(client.actions())

    timeline = [("a person walks forward", 11), ("a person stands still", 3)]
    shots = [client.generate(timeline, seed=seed, steps=10, schedule="none") for seed in range(3)]
    walking, standing = np.median([(speed(each.cut(30, 300)), speed(each.cut(375, 420))) for each in shots], axis=0)
    assert shots[0].frames == 420 and walking > 0.4 and standing < 0.15


def test_no_condition_is_the_estimate_that_guidance_starts_from_and_is_recorded(client, tmp_path):
    settings = {"seconds": 2, "seed": 1, "steps": 10, "schedule": "none"}
    free, ignored = client.generate(unconditional=True, **settings), client.generate("run", guidance=0, **settings)
    assert np.abs(free.joints - ignored.joints).max() < 1e-3
    for motion, unconditional in (free, True), (ignored, False):
        motion.save(tmp_path / "a.npz")
        assert Motion.load(tmp_path / "a.npz").recipe == motion.recipe
        assert motion.recipe.segments[0].unconditional == unconditional


def test_more_prompts_than_fit_in_one_call(client):
    motions = client.generate_many(["a person walks"] * 66, seconds=0.1, steps=1, seed=10, schedule="none")
    assert [motion.recipe.seed for motion in motions] == list(range(10, 76))
    assert client.generate_many([]) == []


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"prompt": ""}, "prompt"),
        ({"prompt": " \n"}, "prompt"),
        ({"prompt": "\u200b"}, "prompt"),
        ({"prompt": "walk " * 200}, "prompt"),
        ({"prompt": "!" * 200}, "prompt"),
        ({"prompt": 7}, "prompt"),
        ({"action": "walk"}, "prompt"),
        ({"unconditional": True}, "prompt"),
        ({"prompt": "", "unconditional": False, "insist": True}, "prompt"),
        ({"prompt": [("walk", 2), ("", 2)]}, r"segments\[1\]\.prompt"),
        ({"insist": "no"}, "insist"),
        ({"prompt": "", "action": "wlak"}, r"action[\s\S]*walk"),
        ({"prompt": [("walk", 2), ("run", 0)]}, r"segments\[1\]\.seconds"),
        ({"prompt": [("walk", 2)], "seconds": 2}, "seconds"),
        *(({"seconds": value}, "seconds") for value in (0, -1, float("nan"), 1e9, "long")),
        ({"schedule": "sometimes"}, "schedule"),
        ({"steps": 0}, "steps"),
        ({"guidance": -1}, "guidance"),
        ({"eta": 2}, "eta"),
        ({"fps": 0}, "fps"),
        ({"seed": -1}, "seed"),
        ({"seed": 2**70}, "seed"),
    ],
)
def test_bad_requests_name_the_field(client, arguments, field):
    with pytest.raises(InvalidInputError, match=f"^{field}"):
        client.generate(**{"prompt": "a person walks"} | arguments)


def test_a_preset_sets_defaults_that_other_settings_override(client):
    fast, longer = (client.generate("a person walks", seconds=1, preset="fast", steps=n).recipe for n in (None, 20))
    assert (fast.steps, fast.schedule, longer.steps, longer.schedule) == (4, "end:1", 20, "end:1")
    with pytest.raises(InvalidInputError, match="preset: must be one of balanced, fast, quality, not 'quick'"):
        client.generate("a person walks", preset="quick")
