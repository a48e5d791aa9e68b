import numpy as np
import torch

from physdiff_diffusion.data import dataset
from physdiff_diffusion.models.native import weights_file
from physdiff_diffusion.text.encoder import TextEncoder
from physdiff_diffusion.training import replay
from physdiff_diffusion.training.batches import Batches, Teacher


@torch.no_grad()
def test_replay_asks_for_no_change_until_the_model_drifts():
    network, encoder = weights_file.load(weights_file.SHIPPED)[0].eval(), TextEncoder()
    own = replay.build(network, {"actions": {"run": "a person runs"}}, encoder, count=1, seed=0)
    losses = []
    for teacher in Teacher(network, 2), Teacher(network, 1):
        batches = Batches(dataset.mix(own, own), network, encoder, teacher)
        losses.append(batches.loss(network, *batches.draw(6, 1, np.random.default_rng(0))).item())
    assert losses[0] < 1e-6 and losses[1] > 1e-3
