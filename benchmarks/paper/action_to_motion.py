"""Action to motion on HumanAct12, judged by its public recogniser. Without --model, one is trained first."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.paper import humanact12, samples, statistics
from benchmarks.paper.humanact12 import ACTIONS, FPS, FRAMES
from benchmarks.paper.recogniser import Recogniser
from benchmarks.paper.samples import Result, Samples
from benchmarks.paper.statistics import Scores
from physdiff_client import Motion, PhysDiffClient
from physdiff_client.sdk.settings import Settings

_WITH_FLIGHT = [ACTIONS.index(action) for action in ("run", "jump")]


class Benchmark:
    def __init__(self, folder: Path) -> None:
        self.clips = humanact12.load(folder)
        self.motions = [humanact12.to_motion(clip.joints) for clip in self.clips]
        self._body = humanact12.mean_body([clip.joints for clip in self.clips], self.motions)
        self._recogniser = Recogniser(folder / "classifier.safetensors")

    def train(self, folder: Path, minutes: float) -> Path:
        """The trainer resumes, so a finished run is not trained again."""
        table = humanact12.write_table(self.clips, self.motions, folder / "clips")
        options = f"--from-scratch --no-mirror --window {FRAMES / FPS} --batch 1024 --minutes {minutes}".split()
        command = [sys.executable, "-m", "physdiff_client", "train", "denoiser", *options]
        subprocess.run([*command, "--captions", table, "--out", folder], check=True)
        return folder / "denoiser.safetensors"

    def run(self, maker: Samples, seed: int, count: int, settings: Settings) -> Iterator[tuple[str, Scores]]:
        """The rows share their clips' labels and the recogniser's random starts, which the reference does not."""
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(self.clips))[:count]
        labels = np.array([self.clips[index].label for index in chosen])
        reference_state, state = rng.standard_normal((2, len(chosen), 2, 128))
        recorded, converted = self._windows(chosen, rng)
        raw, one_body = (self._recogniser(each, reference_state)[0] for each in (recorded, self._joints(converted)))

        def recognise(joints: np.ndarray, kept: np.ndarray) -> Scores:
            features, guesses = self._recogniser(joints, state[kept])
            return {
                "Accuracy": np.sum(guesses == labels[kept]) / len(labels),
                "FID": statistics.fid(features, raw),
                "FID, one body": statistics.fid(features, one_body),
                "Diversity": statistics.diversity(features),
            }

        def score(results: Sequence[Result]) -> Scores:
            physical = samples.physical_scores(results, ~np.isin(labels, _WITH_FLIGHT))
            return recognise(self._joints(results), samples.followed(results)) | physical

        recorded, converted = self._windows(chosen, rng)
        yield "Real", recognise(recorded, np.arange(len(chosen)))
        yield "Real, converted", score(converted)
        yield "Real, converted and projected", score(maker.project(converted))
        prompts = [ACTIONS[label] for label in labels]
        for name, schedule in (samples.WITHOUT, "none"), (samples.WITH, samples.SCHEDULE):
            yield name, score(maker.generate(prompts, seed, **settings | Settings(schedule=schedule)))

    def _windows(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[Motion]]:
        """A random one of each of these clips: as recorded, and converted."""
        starts = [(index, int(rng.integers(self.motions[index].frames - FRAMES + 1))) for index in chosen]
        recorded = np.array([self.clips[index].joints[start : start + FRAMES] for index, start in starts])
        return recorded, [self.motions[index].cut(start, start + FRAMES) for index, start in starts]

    def _joints(self, results: Sequence[Result]) -> np.ndarray:
        return np.array([humanact12.to_camera(motion, self._body) for motion in results if motion])


def main() -> None:
    parser = samples.parser(__doc__, seeds=3)
    parser.add_argument("--samples", type=int, default=1000, help="for each seed")
    parser.add_argument("--guidance", type=float, default=2.5)
    parser.add_argument("--eta", type=float, default=1.0)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=2.6, help="of training: enough on a large GPU, not on a CPU")
    options = parser.parse_args()
    benchmark = Benchmark(options.data)
    model = options.model or benchmark.train(options.cache / "humanact12", options.minutes)
    settings = Settings(seconds=FRAMES / FPS, guidance=options.guidance, eta=options.eta, steps=options.steps)
    rows = defaultdict(list)
    with PhysDiffClient.local(model=model, policy=options.policy) as client:
        maker = Samples(client, options.cache, model, options.policy)
        for seed in range(options.seeds):
            for name, scores in benchmark.run(maker, seed, options.samples, settings):
                rows[name].append(scores)
    print(samples.comparison(rows, {"Accuracy": 3, "FID": 3, "FID, one body": 3, "Diversity": 2}))


if __name__ == "__main__":
    main()
