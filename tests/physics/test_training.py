import numpy as np
import torch
from numpy.testing import assert_allclose

from physdiff import weights
from physdiff_physics import policy
from physdiff_physics.training import ppo
from physdiff_physics.training.network import ActorCritic


def test_the_served_policy_is_the_trained_actor():
    network = ActorCritic()
    network.load_state_dict(
        {name: torch.tensor(value) for name, value in weights.read(policy.SHIPPED, policy.FORMAT)[0].items()}
    )
    seen = network.mean + 3 * network.deviation * torch.randn(
        8, len(network.mean), generator=torch.Generator().manual_seed(0)
    )
    assert_allclose(
        policy.Policy()(seen.numpy()), network.actor(network.normalise(seen)).detach(), atol=1e-3, rtol=1e-3
    )


def test_advantages_stop_at_the_end_of_an_episode():
    ended = torch.tensor([[False, True, True], [False, False, False]])
    lost = torch.tensor([[False, True, False], [False, False, False]])
    values = torch.tensor([[2.0] * 3, [3.0] * 3, [4.0] * 3])
    second = 1 + ppo.GAMMA * 4 - 3
    first = [1 + ppo.GAMMA * 3 - 2 + ppo.GAMMA * ppo.LAMBDA * second, 1 - 2, 1 + ppo.GAMMA * 2 - 2]
    assert_allclose(ppo.advantages(torch.ones(2, 3), values, lost, ended), np.array([first, [second] * 3]), rtol=1e-5)
