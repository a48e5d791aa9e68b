"""The text benchmark: people's captions of the test performers, and the evaluator that scores motion against them."""

import io
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, Unpack

import numpy as np
import scipy
import torch

from benchmarks.paper import captioned, evaluator, samples, statistics
from benchmarks.paper.samples import Result, Samples
from benchmarks.paper.statistics import Scores
from physdiff.files import write_atomically
from physdiff.motion.floor import implied_floor
from physdiff_client import Motion
from physdiff_client.sdk.settings import Settings

QUALITY = {"FID": 4, "R-precision, top 1": 3, "R-precision, top 3": 3, "Diversity": 3}  # with their decimals


def _prepare(corpus: Path) -> dict[str, Any]:
    seen, test = captioned.load(corpus)
    judge = evaluator.train([*seen, *(each.mirrored() for each in seen)], Random(0))
    return {
        "words": judge.words,
        "weights": judge.state_dict(),
        "captions": [each.captions for each in test],
        "motions": [(torch.tensor(each.motion.root), torch.tensor(each.motion.rotations)) for each in test],
    }


class Unseen:
    """The test motions and the evaluator are made once, and kept in `cache`."""

    def __init__(self, corpus: Path, cache: Path) -> None:
        torch.set_num_threads(1)  # the passes are small, and the weights should not depend on the number of cores
        if not (path := cache / "people.pt").exists():
            torch.save(_prepare(corpus), file := io.BytesIO())
            write_atomically(path, file.getvalue())
        kept = torch.load(path, weights_only=True)
        motions = [Motion(root.numpy(), turns.numpy(), captioned.FPS) for root, turns in kept["motions"]]
        order = sorted(range(len(motions)), key=lambda at: motions[at].frames)  # so that batches hold little padding
        self.motions = [motions[at] for at in order]
        self._captions: list[Sequence[str]] = [kept["captions"][at] for at in order]
        self.grounded = np.array([not implied_floor(motion).flight.any() for motion in self.motions])
        self._judge = evaluator.Evaluator(kept["words"]).eval()
        self._judge.load_state_dict(kept["weights"])
        self._real = self._judge.of_motions(self.motions)

    def captions(self, seed: int) -> list[str]:
        """One for each motion. Seeds take each motion's captions in turn."""
        return [own[seed % len(own)] for own in self._captions]

    def score(self, results: Sequence[Result], texts: Sequence[str]) -> Scores:
        """A motion that failed is a miss. A wrong caption is that of another motion."""
        features = self._judge.of_motions([motion for motion in results if motion])
        own = np.flatnonzero(samples.followed(results))
        distances = scipy.spatial.distance.cdist(features, self._judge.of_texts(texts))
        pools = distances[np.arange(len(own)), own], distances, own[:, None] != np.arange(len(texts))
        hits = (statistics.r_precision(*pools, top).sum() / len(texts) for top in (1, 3))
        quality = statistics.fid(features, self._real), *hits, statistics.diversity(features)
        return dict(zip(QUALITY, quality, strict=True)) | samples.physical_scores(results, self.grounded)

    def measure(self, maker: Samples, seeds: int, **settings: Unpack[Settings]) -> list[Scores]:
        """Of motion generated from the captions, each as long as the real one."""
        runs, settings["insist"] = [], True
        for seed in range(seeds):
            texts = self.captions(seed)
            prompts = [[(text, motion.seconds)] for text, motion in zip(texts, self.motions, strict=True)]
            runs.append(self.score(maker.generate(prompts, seed, **settings), texts))
        return runs
