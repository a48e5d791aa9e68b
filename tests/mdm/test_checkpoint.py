import json
import os
import shutil

import numpy as np
import pytest
import torch

from physdiff.errors import InvalidInputError
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.models.mdm.text import Clip


@pytest.fixture
def load(stored):
    return lambda path: Denoiser(path, stored / "clip", "cpu")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"dataset": "kit"}, 'dataset "kit" is unsupported'),
        ({"arch": "gru"}, 'arch "gru" is unsupported'),
        ({"noise_schedule": "linear"}, "noise_schedule"),
        ({"pred_len": 40}, "pred_len 40 is unsupported"),
        ({"text_encoder_type": "bert"}, "unsupported with trans_enc"),
        ({"arch": "trans_dec", "text_encoder_type": "bert", "emb_trans_dec": True}, "emb_trans_dec true"),
        ({"dataset": "uestc", "arch": "trans_dec"}, "unsupported without text"),
        ({"layers": "8"}, "layers must be like 8"),
        ({"diffusion_steps": 10**9}, "diffusion_steps: must be from"),
        ({"layers": 2}, "does not go with its args.json: layers.1.* is missing"),
        ({"latent_dim": 32}, "does not go with its args.json"),
    ],
)
def test_unsupported_checkpoints_are_named(checkpoint, load, args, cause):
    with pytest.raises(InvalidInputError, match=cause):
        load(checkpoint(**args))


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        *((name, os.remove, "is missing") for name in ("args.json", "Mean.npy", "Std.npy")),
        ("args.json", lambda path: path.write_text("{"), "is not a JSON object"),
        ("Mean.npy", lambda path: np.save(path, np.zeros(251)), r"its array: must have shape \(263\)"),
        ("Std.npy", lambda path: np.save(path, np.zeros(263)), "a deviation must be above 0"),
        ("model000000001.pt", os.remove, "no such file"),
        ("model000000001.pt", lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        ("model000000001.pt", lambda path: torch.save({"state": {}, "param_groups": []}, path), "is not an MDM model"),
        (
            "model000000001.pt",
            lambda path: torch.save(torch.load(path) | {"embed_music.weight": torch.ones(2)}, path),
            "is unsupported.*embed_music",
        ),
    ],
)
def test_missing_and_damaged_files_are_named(checkpoint, load, name, spoil, cause):
    path = checkpoint()
    spoil(path.with_name(name))
    with pytest.raises(InvalidInputError, match=f"{name}: {cause}"):
        load(path)


def test_a_folder_is_not_a_model(checkpoint, load):
    with pytest.raises(InvalidInputError, match="run: is a folder"):
        load(checkpoint().parent)


def test_pickled_code_is_not_run(checkpoint, load, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = checkpoint()
    torch.save(torch.load(path) | {"extra": MakesAFolder()}, path)
    with pytest.raises(InvalidInputError, match="pickled code is never run"):
        load(path)
    assert not (tmp_path / "ran").exists()


def test_the_statistics_are_found_in_mdms_own_tree_and_args_may_come_from_windows(checkpoint, load, tmp_path):
    path = checkpoint()
    expected = load(path).features.mean
    (tmp_path / "dataset/HumanML3D").mkdir(parents=True)
    for name in "Mean.npy", "Std.npy":
        path.with_name(name).rename(tmp_path / "dataset/HumanML3D" / name)
    args = path.with_name("args.json")
    args.write_text(json.dumps(json.loads(args.read_text()), indent=4), "utf-8-sig", newline="\r\n")
    assert (load(path).features.mean == expected).all()


def test_a_folder_with_another_text_encoder_is_named(checkpoint, stored):
    with pytest.raises(InvalidInputError, match=r"holds a clip model.*distilbert"):
        Denoiser(checkpoint(arch="trans_dec", text_encoder_type="bert"), stored / "clip", "cpu")


def test_each_kind_takes_its_own_conditions(checkpoint, load):
    denoiser = load(checkpoint("uestc"))
    assert len(denoiser.actions) == 40 and denoiser.prompt_for(action="Jumping-Jack") == "jumping jack"
    with pytest.raises(InvalidInputError, match="takes no text; give an action"):
        denoiser.prompt_for("a person walks")


def test_a_model_that_trained_with_no_condition(checkpoint, load):
    denoiser = load(checkpoint("humanact12", unconstrained=True, cond_mask_prob=0))
    window = Window(np.ones((9, 150), np.float32), 5, denoiser.prompt_for(unconditional=True), 2.5)
    assert denoiser.denoise([window])[0].shape == (9, 150)
    with pytest.raises(InvalidInputError, match="has no action labels"):
        denoiser.prompt_for(action="walk")


def test_the_earliest_way_to_say_that_there_is_no_condition(checkpoint, load):
    path = checkpoint("humanact12", unconstrained=True)
    path.with_name("args.json").write_text(
        '{"dataset": "humanact12", "layers": 1, "latent_dim": 16, "cond_mode": "no_cond"}'
    )
    assert load(path).prompt_for(unconditional=True) == ""


def test_clip_reads_mangled_and_escaped_text_as_it_was_meant(stored):
    encoder = Clip(stored / "clip")
    assert encoder.words("he’s walking &amp; waving").equal(encoder.words("he's walking & waving"))


def test_a_text_encoder_that_was_cut_short_is_named(stored, tmp_path):
    shutil.copytree(stored / "clip", tmp_path / "clip")
    (tmp_path / "clip/model.safetensors").write_bytes((stored / "clip/model.safetensors").read_bytes()[:999])
    with pytest.raises(InvalidInputError, match="clip: is damaged"):
        Clip(tmp_path / "clip")
