import os
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from physdiff import weights
from physdiff.errors import InvalidInputError
from physdiff_physics import policy
from physdiff_physics.body import Body
from physdiff_physics.compute import mlp
from physdiff_physics.tracker import Tracker


def test_the_policy_format_still_means_the_same_body_observation_and_action(stored):
    """Users' weights were trained on these. If this fails, the change needs a new format, with a file of its own."""
    case = np.load(stored / f"{policy.FORMAT}.npz")
    count = len(case["rows"])
    tracker = Tracker([Body(case["offsets"])] * count, case["reference"])
    tracker.reset(np.ones(count, bool), case["rows"], case["states"])
    w = tracker.worlds
    w.last[:], w.tier[:], w.action[:] = len(case["reference"]) - 1, case["tiers"], case["previous_actions"]
    assert_allclose(tracker.observe(), case["observations"], atol=1e-5)
    tracker.step(case["actions"])
    assert_allclose(w.targets, case["targets"], atol=1e-6)
    assert_allclose(w.wrench, case["wrenches"], atol=1e-4)
    assert_allclose(w.qpos, case["next_qpos"], atol=1e-3)  # the solver stops at a tolerance


def test_packing_keeps_every_fp16_weight():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    values = values[np.abs(values) < 128]
    layer = mlp.pack(values[:, None], np.zeros(len(values), np.float32))
    result = mlp.forward(np.ones((1, 1), np.float32), (layer,))[0]
    assert (result == values)[values != 0].all() and np.abs(result[values == 0]).max() < 1e-7


@pytest.mark.parametrize("rows", [1, 4, 7])
def test_the_compiled_mlp_is_the_plain_one(rows):
    rng = np.random.default_rng(rows)
    layers = [
        (rng.normal(size=(outputs, inputs)).astype(np.float16), rng.normal(size=outputs).astype(np.float32))
        for inputs, outputs in pairwise((37, 18, 9, 6))
    ]
    x = rng.normal(0, 3, (rows, 37)).astype(np.float32)
    expected = x.astype(float)
    for weight, bias in layers:
        plain = expected @ weight.T + bias
        expected = plain * expit(plain)
    assert_allclose(mlp.forward(x, tuple(mlp.pack(*layer) for layer in layers)), plain, atol=1e-4)


def test_an_action_is_the_same_to_the_bit_whatever_it_is_batched_with():
    shipped = policy.Policy()
    observations = shipped.mean + np.random.default_rng(0).standard_normal((11, len(shipped.mean)), np.float32)
    alone = np.concatenate([shipped(each[None]) for each in observations])
    for rows in range(2, 12):
        assert np.array_equal(shipped(observations[:rows]), alone[:rows])


def test_code_compiles_where_no_cache_can_be_written(tmp_path):
    """Files stand where the folders would be, which stops root too."""
    package = shutil.copytree(
        Path(policy.__file__).parent, tmp_path / "physdiff_physics", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "compute/__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "policy.py"))
    script = "from physdiff_physics.compute import cpu, mlp; cpu._compiled_loop(len); print(mlp._silu(0), mlp.__file__)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | nowhere, text=True)
    assert printed.startswith(f"0.0 {package}")


def test_a_policy_of_the_wrong_shape_is_refused(tmp_path):
    tensors, facts = weights.read(policy.SHIPPED, policy.FORMAT)
    tensors["actor.2.weight"] = tensors["actor.2.weight"][:, :-1]
    weights.write(tmp_path / "odd.safetensors", policy.FORMAT, tensors, facts)
    with pytest.raises(InvalidInputError, match=r"odd\.safetensors: its layers"):
        policy.Policy(tmp_path / "odd.safetensors")
