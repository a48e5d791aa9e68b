"""Checkpoints behind the real services."""

import numpy as np
import pytest

from physdiff_client import InvalidInputError, PhysDiffClient
from physdiff_client.cli import main


def test_a_text_model_has_physics_in_its_loop(checkpoint, stored, monkeypatch):
    monkeypatch.setenv("PHYSDIFF_TEXT_ENCODER", str(stored / "clip"))
    with PhysDiffClient.local(model=checkpoint(diffusion_steps=20)) as client:
        free, steered, simulated = (
            client.generate("a person walks", seconds=1.5, seed=0, steps=7, schedule=schedule)
            for schedule in ("none", "steps:1", None)
        )
        assert np.abs(steered.joints - free.joints).max() > 1e-4 and steered.report.projected_steps == (1,)
        assert simulated.report.projected_steps == (0, 1, 2, 3) and simulated.recipe.model.startswith("model000000001")
        assert simulated.report.errors.phys_err_mm < free.report.errors.phys_err_mm
        # More steps than the model has levels, and more frames than one window.
        assert client.generate(unconditional=True, seconds=12, steps=30, eta=1, schedule="none").frames == 360


def test_a_text_model_keeps_keys_and_follows_a_path(checkpoint, stored, walk, monkeypatch):
    monkeypatch.setenv("PHYSDIFF_TEXT_ENCODER", str(stored / "clip"))
    with PhysDiffClient.local(model=checkpoint(diffusion_steps=20)) as client:
        settings = {"seconds": 3, "seed": 0, "steps": 4, "schedule": "none"}
        longer = client.extend(walk, "a person walks", path=[(1, 6)], **settings)
    assert np.abs(longer.joints[:90] - walk.joints).max() < 0.01
    assert longer.root[-1, ::2] == pytest.approx((1, 6), abs=0.05)


def test_an_action_model_without_guidance(checkpoint):
    with PhysDiffClient.local(model=checkpoint("humanact12", cond_mask_prob=0)) as client:
        motion = client.generate(action="warm_up", seed=0, steps=5)
        assert (motion.seconds, motion.recipe.guidance, motion.report.projected_steps) == (3, 1, (0, 1, 2, 3))
        assert motion.joints[:, 15, 1].min() > 1.3 and motion.report.errors.phys_err_mm < 3
        assert len(client.actions()) == 12
        for arguments, cause in (
            ({"seconds": 4}, "seconds: .* at most 3 s"),
            ({"path": [(0, 1)]}, "path: this model cannot be given known frames"),
            ({"guidance": 2.5}, "guidance: must be 1"),
            ({"action": "", "unconditional": True}, "unconditional: this model never"),
        ):
            with pytest.raises(InvalidInputError, match=cause):
                client.generate(**{"action": "walk"} | arguments)


def test_the_command_line_names_what_is_missing(checkpoint, tmp_path, capsys):
    path = checkpoint()
    path.with_name("Std.npy").unlink()
    assert main(["generate", "a person walks", f"--model={path}", f"-o{tmp_path / 'a.npz'}"]) == 2
    assert capsys.readouterr().err.startswith(f"physdiff: {path.with_name('Std.npy')}: is missing")
