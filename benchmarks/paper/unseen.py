"""The text benchmark: captioned windows of the test subjects, and the evaluator that scores motion against them."""

import io
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, Unpack

import numpy as np
import scipy
import torch

from benchmarks.paper import captioned, evaluator, samples, statistics
from benchmarks.paper.samples import Result, Studio
from benchmarks.paper.statistics import Scores
from physdiff.corpus import cmu
from physdiff.files import write_atomically
from physdiff.motion.floor import implied_floor
from physdiff_client import Motion
from physdiff_client.requests import Settings
from physdiff_diffusion.data import captions

QUALITY = {"FID": 4, "R-precision, top 1": 3, "R-precision, top 3": 3, "Diversity": 3}  # with their decimals
PROMPTS = 128  # for each seed


def _prepare(corpus: Path) -> dict[str, Any]:
    clips, rng = cmu.load(corpus), Random(0)
    test = captioned.cut([clip for clip in clips if clip.is_test], per_second=0.4, most_alike=20, rng=rng)
    texts = [captions.sentence(window.facts, rng) for window in test]
    seen = captioned.cut([clip for clip in clips if not clip.is_test], per_second=0.7, most_alike=200, rng=rng)
    judge = evaluator.train(seen, rng)
    return {
        "words": judge.words,
        "weights": judge.state_dict(),
        "captions": texts,
        "facts": [repr(window.facts) for window in test],
        "motions": [(torch.tensor(window.motion.root), torch.tensor(window.motion.rotations)) for window in test],
    }


class Unseen:
    """The windows and the evaluator are made once, and kept in `cache`."""

    def __init__(self, corpus: Path, cache: Path) -> None:
        torch.set_num_threads(1)  # the passes are small, and the weights should not depend on the number of cores
        if not (path := cache / "unseen.pt").exists():
            torch.save(_prepare(corpus), file := io.BytesIO())
            write_atomically(path, file.getvalue())
        kept = torch.load(path, weights_only=True)
        self.captions: list[str] = kept["captions"]
        self.motions = [Motion(root.numpy(), turns.numpy(), captioned.FPS) for root, turns in kept["motions"]]
        self.facts = np.array(kept["facts"])
        self.grounded = np.array([not implied_floor(motion).flight.any() for motion in self.motions])
        self._judge = evaluator.Evaluator(kept["words"]).eval()
        self._judge.load_state_dict(kept["weights"])
        self._real, self._texts = self._judge.of_motions(self.motions), self._judge.of_texts(self.captions)

    def draw(self, seed: int) -> list[int]:
        """The windows whose captions are this seed's prompts; by length, so that batches hold little padding."""
        return sorted(Random(seed).sample(range(len(self.motions)), PROMPTS), key=lambda at: self.motions[at].frames)

    def score(self, results: Sequence[Result], drawn: Sequence[int]) -> Scores:
        """FID is against all the windows. A failed motion is a miss. A wrong caption is one with other facts."""
        features = self._judge.of_motions([motion for motion in results if motion])
        own = np.array(drawn)[samples.followed(results)]
        distances = scipy.spatial.distance.cdist(features, self._texts)
        pools = distances[np.arange(len(own)), own], distances, self.facts[own, None] != self.facts
        hits = (statistics.r_precision(*pools, top).sum() / len(drawn) for top in (1, 3))
        quality = statistics.fid(features, self._real), *hits, statistics.diversity(features)
        return dict(zip(QUALITY, quality, strict=True)) | samples.physical_scores(results, self.grounded[drawn])

    def measure(self, maker: Studio, seeds: int, **settings: Unpack[Settings]) -> list[Scores]:
        """Of motion generated from the captions, each as long as its window."""
        runs, settings["insist"] = [], True
        for seed in range(seeds):
            drawn = self.draw(seed)
            prompts = [[(self.captions[at], self.motions[at].seconds)] for at in drawn]
            runs.append(self.score(maker.generate(prompts, seed, **settings), drawn))
        return runs
