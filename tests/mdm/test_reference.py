"""Against what MDM's own code, HumanML3D's and `transformers` computed."""

import asyncio
import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

from physdiff.formats import humanml3d
from physdiff.motion import quaternion as quat
from physdiff_diffusion.denoiser import Denoiser, Window
from physdiff_diffusion.models.mdm import model
from physdiff_diffusion.models.mdm.datasets import ACTION_DATASETS
from physdiff_diffusion.models.mdm.text import Clip
from physdiff_orchestrator.sampling.sampler import sample, spaced


def rows(array):
    """MDM's (batch, joints, numbers, frames) as (batch, frames, columns)."""
    return array.reshape(len(array), -1, array.shape[-1]).transpose(0, 2, 1)


@pytest.fixture(scope="module", params=["action", "text_bert", "text_clip"])
def case(request, data, tmp_path_factory):
    folder, expected = tmp_path_factory.mktemp(request.param), np.load(data / "mdm" / request.param / "expected.npz")
    for source in *(data / "mdm" / request.param).iterdir(), *(data / "humanml3d").glob("[MS]*.npy"):
        shutil.copyfile(source, folder / source.name)
    if "action" in expected:
        prompts = [ACTION_DATASETS["humanact12"].labels[number] for number in expected["action"]]
    else:
        prompts = expected["text"].tolist() if "text" in expected else ["0", "1"]

    class GivenEmbeddings:
        """This reference starts from CLIP's output, so that it needs no CLIP."""

        width = 512

        def __init__(self, *_):
            self.words = lambda prompt: torch.tensor(expected["text_embedding"][[int(prompt)]])

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(model._ENCODERS, "clip", GivenEmbeddings)
        return Denoiser(folder / "model000000001.pt", None, "cpu", exact=True), prompts, expected


@pytest.mark.parametrize(("name", "guidance"), [("unconditional", 0), ("conditional", 1), ("guided", 2.5)])
def test_single_steps(case, name, guidance):
    denoiser, prompts, expected = case
    assert_allclose(1 / (1 + denoiser.sigmas**2), expected["alphas_cumprod"], rtol=1e-6)
    windows = [
        Window(x * np.hypot(1, denoiser.sigmas[level]), level, prompt, guidance)
        for x, level, prompt in zip(rows(expected["x"]), expected["t"], prompts, strict=True)
    ]
    assert_allclose(denoiser.denoise(windows), rows(expected[name]), atol=1e-4, rtol=0)


def test_whole_ddim_runs(case):
    denoiser, prompts, expected = case
    visited = []

    async def denoise(x, level):
        visited.append(level)
        return np.stack(denoiser.denoise([Window(each, level, p, 2.5) for each, p in zip(x, prompts, strict=True)]))

    levels = spaced(denoiser.sigmas, 50, denoiser.few_steps)
    result = asyncio.run(sample(denoise, None, lambda: rows(expected["x"]), denoiser.sigmas.tolist(), levels, ()))
    assert sorted(visited) == sorted(expected["ddim_timesteps"]) and result.dtype == np.float32
    assert_allclose(result, rows(expected["ddim_sample"]), atol=1e-4, rtol=0)


def test_an_estimate_does_not_depend_on_its_batch(case):
    denoiser, prompts, expected = case
    x = rows(expected["x"])
    windows = [Window(x[0, :7], 3, prompts[0], 2.5), Window(x[1], 40, prompts[1], 1), Window(x[1, :2], 20, "", 2.5)]
    for together, window in zip(denoiser.denoise(windows), windows, strict=True):
        assert_allclose(together, denoiser.denoise([window])[0], atol=1e-4)


def test_humanml3d_features_are_reproduced_from_their_joints(data):
    features, joints = (np.load(data / f"humanml3d/012314_{name}.npy").astype(float) for name in ("features", "joints"))
    # The last row's velocities lead to one more pose than the file of joints has.
    last = joints[-1] + quat.rotate(
        quat.about(quat.Y, -2 * features[:-1, 0].sum()), features[-1, 193:259].reshape(-1, 3)
    )
    elsewhere = quat.rotate(quat.about(quat.Y, 2.0), np.vstack([joints, [last]])) + np.array([3, 0, -1])
    assert_allclose(humanml3d.from_joints(elsewhere), features, atol=2e-5, rtol=0)


@pytest.mark.parametrize("as_on_the_hub", [False, True])
def test_clip_gives_what_transformers_does(stored, tmp_path, as_on_the_hub):
    # A random CLIPModel, saved and run by transformers 5.27.1 on tokens cut to 22 and padded with zeros, as MDM does.
    folder = shutil.copytree(stored / "clip", tmp_path / "clip")
    if as_on_the_hub:
        torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()
    encoder, expected = Clip(folder), json.loads((folder / "expected.json").read_text())
    assert max(map(encoder.count_tokens, expected)) > 22
    assert_allclose(torch.cat([encoder.words(prompt) for prompt in expected]), list(expected.values()), atol=1e-5)
