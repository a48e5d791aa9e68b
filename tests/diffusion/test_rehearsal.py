import numpy as np
import torch

from physdiff_diffusion import model
from physdiff_diffusion.text import TextEncoder
from physdiff_diffusion.training import examples, rehearsal
from physdiff_diffusion.training.batches import Batches, Teacher


@torch.no_grad()
def test_rehearsal_asks_for_no_change_until_the_model_drifts():
    network, encoder = model.load(model.SHIPPED)[0].eval(), TextEncoder()
    own = rehearsal.build(network, {"actions": {"run": "a person runs"}}, encoder, count=1, seed=0)
    losses = []
    for teacher in Teacher(network, 2), Teacher(network, 1):
        batches = Batches(examples.mix(own, own), network, encoder, teacher)
        losses.append(batches.loss(network, *batches.draw(6, 1, np.random.default_rng(0))).item())
    assert losses[0] < 1e-6 and losses[1] > 1e-3
