import json

import numpy as np
import pytest

from physdiff import weights
from physdiff.errors import InvalidInputError
from physdiff_client import Motion
from physdiff_client.cli import main
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.text import repertoire
from physdiff_diffusion.text.encoder import TextEncoder

TAUGHT = [("a person walks forward", "walk"), ("someone is strolling", "walk"), ("a person cooks dinner", "cook")]


@pytest.fixture(scope="module")
def encoder():
    return TextEncoder()


@pytest.fixture(scope="module")
def fact(encoder):
    return json.loads(json.dumps(repertoire.learn(encoder, [*TAUGHT, ("", "")])))


@pytest.mark.parametrize(
    "prompt",
    [
        "prowl",
        "wlak",
        "the knight kneels before the queen",
        "having filed the tax report for the quarter, he skips home",
    ],
)
def test_motions_pass_in_any_wording(encoder, fact, prompt):
    assert repertoire.Repertoire(fact, encoder).check(prompt) is None


def test_a_refusal_offers_the_nearest_first(encoder, fact):
    with pytest.raises(InvalidInputError, match=r"^prompt: 'chocolate cake recipe' is far.* are 'cook', 'walk'"):
        repertoire.Repertoire(fact, encoder).check("chocolate cake recipe")


def test_a_fine_tuned_model_knows_its_own_captions_and_the_old_ones(encoder, fact):
    tuned = repertoire.learn(encoder, [("quarterly tax report", ""), ("EMOTE_17", "")], fact)
    assert tuned["names"] == ["walk", "cook", "quarterly tax report", "EMOTE_17"]
    for prompt in "quarterly tax report", "the annual tax reports", "emote_17", "dinner":
        repertoire.Repertoire(tuned, encoder).check(prompt)
    with pytest.raises(InvalidInputError):
        repertoire.Repertoire(tuned, encoder).check("the capital of France")


def test_weights_without_one_serve_and_refuse_nothing(tmp_path):
    tensors, facts = weights.read(weights_file.SHIPPED, weights_file.FORMAT)
    del facts["repertoire"]
    weights.write(tmp_path / "a.safetensors", weights_file.FORMAT, tensors, facts)
    denoiser = Denoiser(tmp_path / "a.safetensors", None, "cpu")
    window = Window(np.zeros((8, denoiser.columns), np.float32), 9, denoiser.prompt_for("quarterly tax report"), 2.5)
    assert np.isfinite(denoiser.denoise([window])).all()


def test_the_shipped_model_refuses_unless_the_caller_insists(client, tmp_path, capsys):
    command = ["generate", "quarterly tax report", "--steps=2", "--schedule=none", f"-o{tmp_path / 'a.npz'}"]
    assert main([*command, "--insist", "--server", client.target]) == 0
    assert Motion.load(tmp_path / "a.npz").recipe.segments[0].prompt == "quarterly tax report"
    assert main([*command, "--server", client.target]) == 2 and "--insist" in capsys.readouterr().err
    with pytest.raises(InvalidInputError, match="'mortgage' is far"):
        client.generate([("a person walks", 1), ("mortgage", 1)])
