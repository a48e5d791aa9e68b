"""Both trainers, from the command line, on a corpus made from the stored walk."""

import json
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open

from physdiff.motion import quaternion as quat
from physdiff.motion.metrics import physical_errors
from physdiff.training import corpus as corpora
from physdiff_client import Motion, PhysDiffClient
from physdiff_diffusion.models.native import weights_file

TRAIN = [sys.executable, "-m", "physdiff_client", "train"]


@pytest.fixture(scope="module")
def corpus(walk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    glitch, climb = np.zeros((walk.frames, 3)), np.outer(np.linspace(0, 0.6, walk.frames), quat.Y)
    glitch[5] = 1
    Motion(1.2 * walk.root + glitch + 0.07 * quat.Y, walk.rotations, 30, 1.2 * walk.offsets).save(folder / "tall.bvh")
    walk.moved(climb).save(folder / "stairs.bvh")
    walk.save(folder / "unseen.npz")
    rows = ["tall.bvh,a,walk", "stairs.bvh,b,walking up stairs", "unseen.npz,cmu-02,walk"]
    (folder / "clips.csv").write_text("\n".join(["file,performer,description", *rows]))
    (folder / "captions.csv").write_text("file,caption\ntall.bvh,a person veers to the left\n")
    return folder


def test_the_corpus_is_fitted_cleaned_grounded_and_split(corpus, walk):
    tall, stairs, unseen = corpora.load(corpus)
    assert [(clip.is_test, clip.is_level) for clip in (tall, stairs, unseen)] == [(0, 1), (0, 0), (1, 1)]
    assert tall.start_s == 7 / 30 and stairs.floor_m.max() == pytest.approx(0.57, abs=0.05)
    truth = walk.cut(7, walk.frames)
    assert np.abs((tall.motion.joints - tall.motion.root[:, None]) - (truth.joints - truth.root[:, None])).max() < 0.01
    assert max(physical_errors(clip.motion).phys_err_mm for clip in (tall, stairs)) < 4


@pytest.mark.parametrize(
    ("name", "count", "small"), [("denoiser", "steps", "--batch=4"), ("policy", "samples", "--worlds=8")]
)
def test_training_resumes_and_its_weights_serve(corpus, tmp_path, name, count, small):
    progress = []
    for _ in range(2):
        minutes = 0.02 + (progress[-1]["elapsed_s"] / 60 if progress else 0)
        arguments = ["train", name, "--data", corpus, "--out", tmp_path, f"--minutes={minutes}", small]
        done = subprocess.run([sys.executable, "-m", "physdiff_client", *arguments], capture_output=True, text=True)
        assert done.returncode == 0 and "100%" in done.stderr, done.stderr
        assert not progress or re.search(rf"from (step )?{progress[-1][count]}\b", done.stdout)
        with safe_open(tmp_path / f"{name}.safetensors", "numpy") as file:
            progress.append(json.loads(file.metadata()["facts"]))
    assert progress[1]["elapsed_s"] >= 2.4 and progress[1][count] > progress[0][count] > 0

    with PhysDiffClient.local(**{"model" if name == "denoiser" else name: tmp_path / f"{name}.safetensors"}) as client:
        assert (
            client.generate("a person walks", seconds=0.3, schedule="none" if name == "denoiser" else None).frames == 9
        )


def test_a_damaged_checkpoint_is_named_and_kept(corpus, tmp_path):
    (tmp_path / "policy-checkpoint.pt").write_text("half a file")
    arguments = [sys.executable, "-m", "physdiff_client", "train", "policy", "--data", corpus, "--out", tmp_path]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "is damaged" in done.stderr
    assert (tmp_path / "policy-checkpoint.pt").read_text() == "half a file"


def test_an_earlier_checkpoint_resumes_alone_in_its_folder_and_says_when_it_is_stopped(corpus, stored, tmp_path):
    shutil.copy(stored / "denoiser-checkpoint-format-1.pt", tmp_path / "denoiser-checkpoint.pt")
    command = [*TRAIN, "denoiser", "--data", corpus, "--out", tmp_path, "--minutes=10", "--batch=4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as first:
        assert "from step 7" in first.stdout.readline()
        second = subprocess.run(command, capture_output=True, text=True)
        first.send_signal(signal.SIGTERM)
        out, errors = first.communicate()
    assert second.returncode == 2 and "another run is training" in second.stderr
    assert first.returncode == 130 and "stopped at" in errors and "Wrote" not in out
    with safe_open(tmp_path / "denoiser.safetensors", "numpy") as file:
        facts = json.loads(file.metadata()["facts"])
    assert facts["shape"]["fps"] == 30 and facts["steps"] > 7 and 30 < facts["elapsed_s"] < facts["total_s"]


@pytest.mark.parametrize("name", ["denoiser", "policy"])
def test_a_run_never_replaces_its_starting_weights(corpus, tmp_path, name):
    (weights := tmp_path / f"{name}.safetensors").write_text("mine")
    command = [*TRAIN, name, "--data", corpus, "--init", weights, "--out", tmp_path / "new" / ".."]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "would be lost" in done.stderr and weights.read_text() == "mine"


def test_a_refresh_keeps_the_network_and_renews_the_rest(corpus, tmp_path):
    command = [*TRAIN, "denoiser", "--data", corpus, "--init", weights_file.SHIPPED, "--out", tmp_path, "--refresh"]
    subprocess.run(command, check=True, capture_output=True)
    before, after = map(weights_file.load, (weights_file.SHIPPED, tmp_path / "denoiser.safetensors"))
    assert all(map(torch.equal, before.network.state_dict().values(), after.network.state_dict().values()))
    assert "walk" in after.facts["actions"] and "cartwheel" in before.facts["actions"].keys() - after.facts["actions"]
