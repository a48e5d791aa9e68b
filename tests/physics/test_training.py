import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.report import Box
from physdiff_physics import policy, reference, scene
from physdiff_physics.body import Body
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.training import library, ppo, sources
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.learner import Learner
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.optimiser import WhitenedAdam
from physdiff_physics.training.symmetry import Mirror


def test_the_served_policy_is_the_trained_actor():
    network = ActorCritic()
    network.load_weights(policy.SHIPPED)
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


def test_what_a_group_shares_leaves_its_advantages():
    gains = torch.randn(5, 3, GROUP, generator=torch.Generator().manual_seed(0))
    relative = ppo.against_peers(gains)
    assert_allclose(ppo.against_peers(gains + 50 * torch.arange(15.0).view(5, 3, 1)), relative, atol=1e-3)
    assert torch.equal(relative[..., ::2] > relative[..., 1::2], gains[..., ::2] > gains[..., 1::2])


def test_a_group_plays_one_episode(walk):
    environment = Environment(library.build([walk] * 6, 2, seed=0, policy=policy.Policy()), groups=3, seed=0)
    w, rng, restarts = environment.worlds, np.random.default_rng(0), 0
    for _ in range(60):
        environment.observe()
        _, ended = environment.step(torch.tensor(rng.normal(size=(3 * GROUP, ACTIONS))))
        restarts += ended.sum()
        for shared in w.row, w.last, w.tier, ended:
            assert (shared.reshape(3, GROUP) == shared[::GROUP, None]).all()
        assert (np.ptp(w.qpos.numpy().reshape(3, GROUP, -1), axis=1).max(axis=1) == 0).tolist() == ended[
            ::GROUP
        ].tolist()
    assert restarts


def test_each_episode_is_in_its_own_clip_s_scene_and_a_lost_one_is_often_tried_again(walk):
    stage = Box((0, 0.25, 0), (30, 0.5, 30))
    raised = replace(walk.moved((0, 0.5, 0)), scene=(stage,))
    references = library.build([walk, raised] * 4, 1, seed=0)
    environment = Environment(references, groups=32, seed=0)
    w = environment.worlds
    environment.observe()
    assert torch.equal(w.qpos[:, 1] > 1.2, w.slots[:, 0, scene.GAP] < 1) and 0 < (w.qpos[:, 1] > 1.2).sum() < 32 * GROUP

    clips = w.scene.clone()
    w.qpos[:, 0] += 1
    lost, _ = environment.step(torch.zeros(32 * GROUP, ACTIONS))
    assert lost.all() and 0.4 < (w.scene == clips).float().mean() < 0.9
    assert ((references.clip_bounds[w.scene] <= w.row.numpy()) & (w.row < w.last).numpy()).all()


def test_hard_moments_are_drawn_more_often(make):
    still = make.standing(1200)
    rotations = still.rotations.copy()
    rotations[900:1020, sk.PELVIS] = quat.about(quat.Z, np.linspace(0, 8 * np.pi, 120))
    source = sources.source_of(replace(still, rotations=rotations))
    windows = sources.draw([source], 200, np.random.default_rng(0))
    assert {window.frames for window in windows} == {sources.WINDOW}
    assert np.mean([np.ptp(window.joints, axis=0).max() > 1 for window in windows]) > 0.6  # a quarter, if drawn evenly


@torch.no_grad()
def _mean_reward(network, references):
    """Over the same episodes each time, with no noise on the actions."""
    environment, rewards = Environment(references, groups=8, seed=99), []
    for _ in range(20):
        environment.step(network.actor(network.normalise(environment.observe())))
        rewards.append(environment.worlds.reward.mean().item())
    return np.mean(rewards)


def test_a_new_policy_learns_to_follow_a_walk_better(walk, monkeypatch):
    for widths in "ACTOR_WIDTHS", "CRITIC_WIDTHS":
        monkeypatch.setattr(f"physdiff_physics.training.network.{widths}", (32,))
    monkeypatch.setattr("physdiff_physics.training.learner._FIRST_RATE", 3e-4)
    followed, frames = reference.prepare(walk), walk.frames
    references = library.Library(
        [Body(walk.offsets)], followed.states, followed.clearance, np.array([0, frames]), np.array([0, 1]), [()]
    )
    torch.manual_seed(0)
    learner, environment = Learner("cpu"), Environment(references, groups=8, seed=0)
    before = _mean_reward(learner.network, references)
    for _ in range(18):
        learner.improve(environment, deviation=0.2, target_kl=0.3, critic_rate=1e-3)
    assert _mean_reward(learner.network, references) > before + 0.015  # seeds gain from 0.03 to 0.07


def test_a_mirror_image_of_a_mirror_image_is_the_original():
    mirror, generator = Mirror("cpu"), torch.Generator().manual_seed(0)
    for flip, columns in (mirror.actions, ACTIONS), (mirror.observations, policy.OBSERVATIONS):
        x = torch.randn(columns, generator=generator)
        assert torch.equal(flip(flip(x)), x) and (flip(x) != x).float().mean() > 0.5


def _fit_a_small_difference(mlp, optimiser, steps):
    """The target is in the difference of two inputs that are nearly the same."""
    common, small = torch.randn(2, 512, 1, generator=torch.Generator().manual_seed(0))
    x = torch.cat([common + 0.05 * small, common - 0.05 * small], dim=1)
    if isinstance(optimiser, WhitenedAdam):
        optimiser.find_axes(x)
    for _ in range(steps):
        optimiser.zero_grad()
        (loss := (mlp(x) - small).square().mean()).backward()
        optimiser.step()
    return loss.item()


def test_whitening_finds_a_small_difference_sooner_and_resumes_from_adam():
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(2, 1))
    whitened = copy.deepcopy(plain)
    adam = torch.optim.Adam([{"params": plain.parameters()}], lr=0.02, betas=(0.9, 0.99), fused=True)
    slow = _fit_a_small_difference(plain, adam, 200)
    assert _fit_a_small_difference(whitened, WhitenedAdam([whitened], 0.02), 200) < 0.1 * slow

    resumed = WhitenedAdam([plain], 1.0)
    resumed.load_state_dict(adam.state_dict())  # as older checkpoints hold it
    assert _fit_a_small_difference(plain, resumed, 200) < 0.1 * slow


def test_a_step_of_the_optimiser_can_be_replayed_as_a_cuda_graph():
    """It reads nothing back to the host, which tensors on the meta device refuse, and it changes all in place."""
    with torch.device("meta"):
        network = ActorCritic()
        optimiser = WhitenedAdam([network.actor, network.critic], 1e-4)
        seen, actions = torch.empty(4, GROUP, policy.OBSERVATIONS), torch.empty(4, GROUP, ACTIONS)
        batch = ppo.Samples(seen, actions, actions, actions, torch.empty(4, GROUP), torch.empty(4, GROUP))
        deviation = torch.empty(())
    learner = SimpleNamespace(network=network, optimiser=optimiser)

    def held():
        state = [tensor for each in optimiser.state.values() for tensor in each.values()]
        return [*state, *optimiser._axes.values(), *(group["lr"] for group in optimiser.param_groups)]

    optimiser.find_axes(seen[:, 0])
    before = held()
    optimiser.find_axes(seen[:, 0])
    Learner._descend(learner, deviation, *batch)
    assert all(old is new and new.is_meta for old, new in zip(before, held(), strict=True))


def test_given_motions_have_a_fixed_share_and_test_performers_none(stored, tmp_path):
    walk, jump = stored / "walk-format-1.npz", stored / "jump-format-1.npz"
    (tmp_path / "clips.csv").write_text(f"file,performer\n{walk},a\n{walk},b\n{jump},cmu-02\n")
    with ThreadPoolExecutor(1) as pool:
        totals = [source.odds.sum() for source in sources.load(tmp_path, [jump], pool)]
    assert_allclose(np.divide(totals, sum(totals)), [0.25, 0.375, 0.375])


def test_a_body_s_own_results_replace_some_references_unless_it_slips(walk):
    teleport = walk.moved(np.outer(np.arange(walk.frames) >= 20, (5, 0, 0)))
    given = [reference.prepare(each) for each in (walk.cut(0, 40), teleport)]
    played, kept = library._projected(policy.Policy(), Body(walk.offsets), given)
    assert kept is given[1]
    assert 1e-3 < np.linalg.norm(played.motion.joints - given[0].motion.joints, axis=-1).mean() < 0.05
