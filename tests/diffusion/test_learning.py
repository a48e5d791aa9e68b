from types import SimpleNamespace

import numpy as np
import pytest
import torch

from physdiff import training
from physdiff.motion import known
from physdiff.motion import skeleton as sk
from physdiff_diffusion.data import dataset
from physdiff_diffusion.data.dataset import Encoded, Span
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network, Shape
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import masks
from physdiff_diffusion.training.batches import Batches, normalisation
from physdiff_diffusion.training.learner import Learner


def test_the_trainer_learns_which_motion_a_caption_means(walk, make):
    torch.manual_seed(0)
    motions = {"a person walks": walk.cut(0, 12), "a person stands": make.standing(12)}
    encoded = [Encoded(features.encode(motion), [Span(0, 12, caption)]) for caption, motion in motions.items()]
    data, encoder = dataset.gather(encoded, lambda caption: [(caption, "")], [1, 1], {}), TextEncoder()
    network = Network(Shape(32, 1, 2, 32))
    network.mean, network.deviation = normalisation(data)
    learner, batches, rng = Learner(network), Batches(data, network, encoder), np.random.default_rng(0)
    for _ in range(150):
        learner.step((batches.loss(network, batch) / 16 for batch in batches.draw(16, 1, rng)), rate=0.01)

    noise, lengths, levels = torch.randn(2, 12, features.COLUMNS), torch.tensor([12, 12]), torch.tensor([999, 999])
    estimates = learner.average(noise, lengths, levels, *encoder(list(motions)))
    truths = (torch.tensor(data.features).view(2, 12, -1) - network.mean) / network.deviation
    errors = torch.cdist(estimates.flatten(1), truths.flatten(1))
    assert errors.diagonal().max() < 0.4 * errors.fliplr().diagonal().min()


def test_a_neighbours_frames_and_borrowed_legs_are_always_known():
    spans = [Span(0, 20, "", known_first=3, known_last=2), Span(0, 20, "", legs_known=True)] * 100
    data = dataset.gather([Encoded(np.zeros((20, features.COLUMNS)), spans)], lambda _: [("", "")], [1] * 200, {})
    mask = masks.draw(data.spans, np.arange(20), np.random.default_rng(0))
    assert mask[::2, :3].all() and mask[::2, 18:].all() and mask[::2, 3:18].mean() < 0.2
    assert mask[1::2, :, sk.LOWER].all() and mask[1::2, :, sk.UPPER].mean() < 0.1
    assert (mask[..., known.FACING] != mask[..., sk.PATH]).any()


@pytest.mark.parametrize(("capability", "device"), [((6, 1), "cpu"), ((7, 5), "cuda"), ((12, 0), "cuda")])
def test_a_gpu_that_torch_was_not_built_for_is_not_picked(capability, device):
    cuda = SimpleNamespace(
        is_available=lambda: True, get_device_capability=lambda: capability, get_arch_list=lambda: ["sm_75", "sm_90a"]
    )
    assert training.pick_device("auto", training.supports_gpu(cuda)) == device
