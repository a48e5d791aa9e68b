import numpy as np
import pytest
from benchmarks.paper import samples

from physdiff_client import CannotFollowError


class Client:
    """Puts each motion's seed in its place, and cannot follow a flight."""

    def __init__(self, pose):
        self.pose, self.calls = pose, 0

    def generate_many(self, prompts, seed, **settings):
        self.calls += 1
        if "fly" in prompts:
            raise CannotFollowError("the body cannot follow the motion at 1.0 s")
        return [self.pose.moved(((seed + index) / 1000, 0, 0)) for index in range(len(prompts))]


@pytest.fixture
def client(make):
    return Client(make.standing(4))


def test_a_failure_is_counted_and_leaves_the_others_their_seeds(client, tmp_path):
    prompts = ["walk"] * 70
    prompts[3] = prompts[66] = "fly"
    results = samples.Samples(client, tmp_path, None, None).generate(prompts, 0)
    assert [round(1000 * motion.root[0, 0]) for motion in results if motion] == sorted(set(range(70)) - {3, 66})
    assert samples.physical_scores(results, np.ones(70, bool))["Failed"] == 2


def test_motion_is_made_again_only_if_what_it_depends_on_changes(client, tmp_path):
    (other := tmp_path / "other.safetensors").write_bytes(b"other weights")

    def is_made(model=None, policy=None, seed=0, schedule="end:4"):
        before = client.calls
        samples.Samples(client, tmp_path, model, policy).generate(["walk", "fly"], seed, schedule=schedule)
        return client.calls > before

    assert is_made() and not is_made()
    assert is_made(seed=1) and is_made(model=other) and is_made(policy=other) and is_made(schedule="none")
    assert not is_made(policy=other, schedule="none")
