from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from physdiff import weights
from physdiff.errors import InvalidInputError
from physdiff_physics import mlp, policy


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


def test_a_policy_of_the_wrong_shape_is_refused(tmp_path):
    tensors, facts = weights.read(policy.SHIPPED, policy.FORMAT)
    tensors["actor.2.weight"] = tensors["actor.2.weight"][:, :-1]
    weights.write(tmp_path / "odd.safetensors", policy.FORMAT, tensors, facts)
    with pytest.raises(InvalidInputError, match=r"odd\.safetensors: its layers"):
        policy.Policy(tmp_path / "odd.safetensors")
