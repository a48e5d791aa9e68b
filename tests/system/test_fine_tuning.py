"""`physdiff train denoiser --captions`, from the command line."""

import subprocess
import sys

import pytest

from physdiff_client import PhysDiffClient


def train(*arguments):
    command = [sys.executable, "-m", "physdiff_client", "train", "denoiser", "--minutes=0.01", "--batch=4", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_fine_tune_serves_old_and_new_labels_and_is_not_overwritten(tmp_path, walk, client):
    walk.save(tmp_path / "take.bvh")
    table, weights = tmp_path / "captions.csv", tmp_path / "out" / "denoiser.safetensors"
    table.write_text("file,caption,action\ntake.bvh,quarterly tax report,audit\n")
    done = train("--captions", table, "--out", weights.parent)
    assert done.returncode == 0, done.stderr
    with PhysDiffClient.local(model=weights) as tuned:
        assert set(tuned.actions()) == {"audit", *client.actions()}
        assert tuned.generate("quarterly tax report", seconds=1, steps=2, schedule="none").frames == 30

    before = weights.read_bytes()
    table.write_text("file,caption\ntake.bvh,something else\n")
    done = train("--captions", table, "--out", weights.parent)
    assert done.returncode == 2 and "other --captions" in done.stderr
    assert weights.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"), [((), "give --captions"), (("--data=d", "--init=w", "--from-scratch"), "cannot go with")]
)
def test_options_that_make_no_run_are_refused(arguments, message):
    done = train(*arguments)
    assert done.returncode == 2 and message in done.stderr
