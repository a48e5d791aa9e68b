"""Both trainers, from the command line, on a corpus made from the stored walk."""

import json
import subprocess
import sys

import numpy as np
import pytest
from physdiff.corpus import cmu
from safetensors import safe_open

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.metrics import physical_errors
from physdiff_client import PhysDiffClient

AS_CMU = [0, 12, 15, 15, 16, 18, 20, 20, 17, 19, 21, 21, 1, 4, 7, 10, 2, 5, 8, 11]


@pytest.fixture(scope="module")
def corpus(walk, tmp_path_factory):
    folder, slow = tmp_path_factory.mktemp("corpus"), walk.resample(12)
    points = slow.joints[:, AS_CMU] + np.array([0, 0.06, 0])
    points[:, 0] += quat.rotate(slow.rotations[:, 0], -0.04 * quat.Z)
    points[:, 3] += 0.1 * quat.Y
    points[:, [7, 11]] += 0.4 * (points[:, [6, 10]] - points[:, [5, 9]])
    points[0] += 3  # a glitch
    trials = ["01_01,12,walk", "01_02,12,climb ladder", "02_01,12,walk"]
    millimetres = np.round(1000 * np.concatenate([points] * 3)).astype(np.int16).transpose(1, 2, 0)
    np.savez(folder / "joints.npz", delta_mm=np.diff(millimetres, prepend=0))
    rows = [f"{n * slow.frames},{slow.frames},{trial}," for n, trial in enumerate(trials)]
    (folder / "clips.csv").write_text("\n".join(["start,frames,trial,fps,description,action", *rows]))
    return folder


def test_the_corpus_is_fitted_cleaned_grounded_and_split(corpus, walk):
    clips = cmu.load(corpus)
    assert [(clip.trial, clip.is_test) for clip in clips] == [("01_01", False), ("02_01", True)]
    fitted = clips[0].motion
    truth = walk.resample(60).cut(5, 180).resample(30, fitted.frames)
    assert np.linalg.norm(fitted.joints - truth.joints, axis=-1)[:, sk.ANKLES + sk.WRISTS].mean() < 0.04
    assert physical_errors(fitted).phys_err_mm < 8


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
        assert not progress or f" {progress[-1][count]}" in done.stdout.splitlines()[0]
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
