"""How the shipped weights read a prompt. None of this depends on what the network has learnt."""

import json

import numpy as np
import pytest

from physdiff.errors import InvalidInputError
from physdiff_diffusion.denoiser import Denoiser
from physdiff_diffusion.guidance import Position, Window
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.text import clauses, repertoire, words
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.text.matcher import Matcher
from physdiff_diffusion.text.reader import Reader


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(weights_file.SHIPPED, None, "cpu")


@pytest.fixture(scope="module")
def reader():
    return Reader(Matcher(weights_file.load(weights_file.SHIPPED).facts["repertoire"], TextEncoder()))


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("a man walks forward, then jumps and waves", ["walk", "jump", "wave"]),
        ("she bows after doing a cartwheel", ["cartwheel", "bow"]),
        ("he crouches before jumping", ["crouch", "jump"]),
        ("a person sits down and then gets up", ["sit down", "stand up"]),
        ("he slips and falls", ["fall"]),
        ("a person walks forward, waving", ["walk"]),
        ("a person walks forward and turns left", ["walk"]),
        ("late for a meeting, she runs", ["run"]),
        ("a man walks forward and backward", ["walk", "walk"]),
        ("a man walks forward and to the left", ["walk"]),
        ("grandpa shuffles to the kitchen", ["walk"]),
        ("a persn wlaks", ["walk"]),
        ("do 3 push ups", ["push-up"]),
        ("Hit reaction", ["hit reaction"]),
        ("the guard is pushed", ["get pushed"]),
        ("walk, sit, stand, wave", ["walk", "sit down", "stand up", "wave"]),
        ("a man walks and then stands", ["walk", "stand"]),
    ],
)
def test_a_sentence_is_read_as_its_moves_in_order(reader, prompt, names):
    assert [reading.name for reading in reader.moves(prompt)] == names


@pytest.mark.parametrize(
    "prompt", ["he stands with his arms raised", "she puts her arm up", "a person walks while clapping"]
)
def test_a_word_in_passing_calls_up_no_example(denoiser, prompt):
    assert [move.example for move in denoiser.moves(prompt, 5, 0)] == [""]


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("a person juggles", "'a person juggles' is not a move"),
        ("she plays the harp", "is not a move"),
        ("a man walks forward and then levitates", "'levitates' is not a move"),
        ("a waiter spins a plate", "is not a move"),
        ("quarterly tax report", "is not a move"),
        ("una persona corre y salta", "not in English"),
        ("человек бежит", "not in English"),
    ],
)
def test_what_the_model_does_not_know_is_refused_unless_the_caller_insists(denoiser, prompt, reason):
    with pytest.raises(InvalidInputError, match=reason) as refusal:
        denoiser.prompt_for(prompt)
    assert refusal.value.remedy == "insist" and set(refusal.value.choices) <= set(denoiser.actions)
    assert sum(move.seconds for move in denoiser.moves(denoiser.prompt_for(prompt, insist=True), 4, 0)) == 4


@pytest.mark.parametrize("prompt", ["he does multiple push-ups", "she spins a couple of times", "I need a brisk walk"])
def test_a_count_or_a_measure_is_not_taken_for_a_strange_thing(denoiser, prompt):
    assert denoiser.prompt_for(prompt) == prompt


def test_a_refusal_offers_the_nearest_move(denoiser):
    with pytest.raises(InvalidInputError) as refusal:
        denoiser.prompt_for("she plays the cello")
    assert "play violin" in refusal.value.choices


def test_time_is_shared_by_what_each_move_takes(denoiser):
    walk, lie = denoiser.moves("a person walks, then lies down", 8, 0)
    assert lie.seconds > 1.3 * walk.seconds and walk.seconds + lie.seconds == pytest.approx(8)
    assert len(denoiser.moves("a person walks, then lies down", 1, 0)) == 1
    with pytest.raises(InvalidInputError, match=r"^seconds: .* needs at least"):
        denoiser.moves("do 20 push-ups", 5, 0)


@pytest.mark.parametrize(
    ("clause", "side", "times", "degrees"),
    [
        ("turns 90 degrees to the left", "left", 0, 90),
        ("makes a half-turn clockwise", "right", 0, 180),
        ("spins 360° counter-clockwise twice", "left", 2, 720),
        ("turns his head 45 degrees right", "right", 0, 0),
        ("bends 90 degrees right now", "", 0, 0),
        ("does three squats", "", 3, 0),
        ("takes three steps, left and right", "", 0, 0),
    ],
)
def test_sides_counts_and_angles(clause, side, times, degrees):
    assert (clauses.side(clause), clauses.times(clause), clauses.turn_degrees(clause)) == (side, times, degrees)


def test_inflections_share_a_stem_and_other_words_do_not():
    assert {words.stem(word) for word in ("hop", "hops", "hopped", "hopping")} == {"hop"}
    assert words.stem("carries") == words.stem("carry") and words.stem("putts") != words.stem("putting")


def estimate(denoiser, prompt, level, seed=0):
    x = np.random.default_rng(0).standard_normal((90, denoiser.columns), np.float32) * np.float32(
        denoiser.sigmas[level]
    )
    (clean,) = denoiser.denoise([Window(x, level, prompt, 2.5, position=Position(seed, 0, 90))])
    return denoiser.decode(clean, 30.0, 90)


@pytest.mark.parametrize(("prompt", "degrees"), [("turn left 90 degrees", 90), ("she turns 135 degrees right", -135)])
def test_a_stated_turn_is_kept_whatever_the_network_says(denoiser, prompt, degrees):
    across = np.subtract(*estimate(denoiser, prompt, 900).joints[[0, -1]][:, [1, 2]].swapaxes(0, 1))
    turned = np.diff(np.unwrap(np.arctan2(-across[:, 2], across[:, 0])))
    assert np.degrees(turned[0]) == pytest.approx(degrees, abs=15)


def test_in_place_takes_the_travel_out(denoiser):
    assert np.ptp(estimate(denoiser, "a person runs forward in place", 900).root[:, [0, 2]], axis=0).max() < 0.3


def test_an_example_takes_the_side_that_is_asked_for_and_seeds_differ(denoiser):
    for side, index in ("left", 7), ("right", 8):
        kicks = [estimate(denoiser, f"a roundhouse kick with the {side} leg", 999, seed).joints for seed in range(3)]
        assert all(joints[:, index, 1].max() > 0.6 > joints[:, 15 - index, 1].max() for joints in kicks)
        assert min(np.abs(kicks[0] - other).mean() for other in kicks[1:]) > 0.02


def test_a_users_own_example_needs_no_training(denoiser, walk, tmp_path):
    walk.save(tmp_path / "audit.bvh")
    rows = ["file,caption,action", "audit.bvh,she files quarterly taxes,audit", "audit.bvh,he bows then signs,audit"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    own = Denoiser(weights_file.SHIPPED, None, "cpu", examples=tmp_path / "t.csv")
    assert own.name != denoiser.name and set(own.actions) == {"audit", *denoiser.actions}
    for prompt in (
        own.prompt_for(action="audit"),
        own.prompt_for("a clerk files quarterly taxes"),
        "he bows then signs",
    ):
        assert [move.example for move in own.moves(prompt, 3, 0)] == ["audit.bvh"]
        assert estimate(own, prompt, 999).root[-1, 2] > 1.5


def test_a_fine_tuned_model_knows_its_own_captions_and_the_old_ones():
    encoder = TextEncoder()
    old = repertoire.learn(encoder, {"walk": ["walk", "stroll"]}, ())
    tuned = json.loads(json.dumps(repertoire.learn(encoder, {"EMOTE_17": ["EMOTE_17"]}, (), old)))
    names = [Reader(Matcher(tuned, encoder)).moves(text)[0].name for text in ("he strolls", "emote_17")]
    assert names == ["walk", "EMOTE_17"]
